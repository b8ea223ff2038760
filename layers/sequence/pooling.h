#pragma once

#include "layers/sequence/sequence_layer.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// A layer that reduces each group of rows to one. A group is a sequence, or a window of one.
class Pooling : public Layer, public Regrouper, public OnnxForm {
 public:
  // Completes a registration that has its type, doc, example and own options.
  static LayerSpec Spec(LayerSpec spec);

  Output OutputRows(LayerCall& call) const final;
  BatchPadding accepted_batch_padding() const final {
    return stride_ > 0 ? BatchPadding::kNone : BatchPadding::kRows;
  }

 protected:
  static constexpr int kFreeSlot = 2;  // The scratch slots below it are taken.

  // Where a sequence does not divide into windows, the short one is the last or else the first.
  explicit Pooling(LayerSetup& setup, bool short_window_first = false);

  // The input rows of each output row.
  Sequences Groups(LayerCall& call) const;
  OnnxSteps Groups(const OnnxCall& call) const;

  static int64_t WorkPerGroup(LayerCall& call);

 private:
  int stride_;
  bool short_window_first_;
};

}  // namespace paddle_mini
