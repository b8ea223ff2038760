#pragma once

#include "paddle_mini/decoder.h"

namespace paddle_mini {

// The scores of a linear-chain CRF with C tags. A tagging y scores
//   start[y_1] + Σ x_t[y_t] + Σ moves[y_(t-1)][y_t] + end[y_last].
struct Chain {
  // The rows of the parameter, which is [C + 2, C].
  enum Row { kStart, kEnd, kMoves };

  Sequences sequences;
  ConstMatrixView x;
  ConstMatrixView weight;

  PM_HOST_DEVICE int tags() const { return x.cols; }
};

// A layer whose input 0 is a chain's x, and comes with its parameter.
class ChainLayer : public Layer, public Decoder {
 public:
  // Viterbi's algorithm. The lowest tag wins a tie.
  void Decode(LayerCall& call, View<int> labels) const final;

 protected:
  static constexpr int kFreeSlot = 2;  // The scratch slots below it are taken.

  explicit ChainLayer(LayerSetup& setup);

  int tags() const { return tags_; }
  ParameterId weight() const { return weight_; }
  Chain ChainOf(LayerCall& call) const;

 private:
  int tags_;
  ParameterId weight_;
};

}  // namespace paddle_mini
