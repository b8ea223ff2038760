#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// A cost on each user's scores for some chosen items and some sampled ones. Where the batch shares
// its negatives, scoring them is one matrix product, however many items a user chose.
class SampledCost : public Layer, public Matcher {
 public:
  // What a subclass's kernels work on.
  struct Scores {
    Sequences lists;  // Each user's chosen items. Without these, each has one.
    // A row for each user.
    MatrixView sampled;  // Still to be multiplied by `scale`, which the slopes leave out too.
    ConstMatrixView offsets;
    MatrixView sums;  // For the subclass's own use.
    // A row for each chosen item.
    MatrixView chosen;
    MatrixView pulls;  // Minus the cost's derivative for that score.
    MatrixView cost;
    float scale;

    PM_HOST_DEVICE int Begin(int user) const { return lists ? lists.starts[user] : user; }
    PM_HOST_DEVICE int End(int user) const { return Begin(user + 1); }
  };

  static std::vector<InputSpec> Inputs();
  static OptionSpec ScaleOption();

  explicit SampledCost(LayerSetup& setup) : scale_(setup.options().Number("scale")) {}

  float scale() const override { return scale_; }
  void Forward(LayerCall& call) const override;
  void Backward(LayerCall& call) const override;
  BatchPadding accepted_batch_padding() const override { return BatchPadding::kNone; }

 protected:
  static constexpr int kOwnSlot = 0;  // Scratch that is left to the subclass.

 private:
  // Writes the costs and the pulls. It may overwrite `sampled`.
  virtual void Costs(Device& device, const Scores& scores) const = 0;

  // The slopes for the sampled scores, when each chosen item's cost counts `factors` times. Each
  // row of them is still to be multiplied by what this writes to `user_factors`.
  virtual MatrixView Slopes(LayerCall& call, const Scores& scores, ConstMatrixView factors,
                            MatrixView user_factors) const = 0;

  float scale_;
};

}  // namespace paddle_mini
