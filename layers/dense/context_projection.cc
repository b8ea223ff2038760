#include <algorithm>

#include "layers/dense/projection.h"
#include "math/launch.h"
#include "paddle_mini/base/text.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

// Block j of step t shows step t + start + j. The padding holds the steps before a sequence, and
// then those after it.
struct Window {
  int start;
  int length;
  int width;  // Of a block.

  PM_HOST_DEVICE int rows_before() const { return Max(-start, 0); }

  // One column of the gradient for a step that may lie outside the sequence, whose rows are `dy`.
  PM_HOST_DEVICE float Gather(ConstMatrixView dy, int step, int col) const {
    float sum = 0;
    const int last = step - start;  // The step whose block 0 shows it.
    for (int block = Max(last - dy.rows + 1, 0); block < Min(length, last + 1); ++block)
      sum += dy(last - block, block * width + col);
    return sum;
  }
};

struct ContextKernel {
  Window window;
  Sequences sequences;
  ConstMatrixView x;
  ConstMatrixView padding;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = sequences.starts[sequence], steps = sequences.Length(sequence);
    for (int t = 0; t < steps; ++t) {
      for (int block = 0; block < window.length; ++block) {
        const int step = t + window.start + block;
        const float* source = nullptr;
        if (step >= 0 && step < steps) {
          source = x.Row(first + step);
        } else if (padding) {
          source = padding.Row(window.rows_before() + (step < 0 ? step : step - steps));
        }
        const Gradient::Target to{out.view.Cols(block * x.cols, x.cols), out.add};
        lanes.For(x.cols, [&](int col) { to.Put(first + t, col, source ? source[col] : 0); });
      }
    }
  }
};

struct StepSlopeKernel {
  Window window;
  Sequences sequences;
  ConstMatrixView dy;
  Gradient::Target dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = sequences.starts[sequence];
    const ConstMatrixView own = dy.Rows(first, sequences.Length(sequence));
    for (int t = 0; t < own.rows; ++t)
      lanes.For(window.width, [&](int col) { dx.Put(first + t, col, window.Gather(own, t, col)); });
  }
};

struct PaddingSlopeKernel {
  Window window;
  Sequences sequences;
  ConstMatrixView dy;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const int beyond = row - window.rows_before();
    float sum = 0;
    for (int i = 0; i < sequences.count; ++i) {
      const ConstMatrixView own = dy.Rows(sequences.starts[i], sequences.Length(i));
      sum += window.Gather(own, beyond < 0 ? beyond : own.rows + beyond, col);
    }
    out.Put(row, col, sum);
  }
};

class Context final : public Projection {
 public:
  explicit Context(const Setup& setup)
      : Projection(setup, int64_t{setup.input_width()} * setup.config.context_length()),
        window_{setup.config.context_start(), setup.config.context_length(), setup.input_width()} {
    if (const auto rows = static_cast<int>(PaddingRows(setup.config)); rows > 0)
      padding_ = setup.layer.Weight(setup.input, {rows, window_.width, 0});
  }

  void Forward(LayerCall& call, Gradient::Target out) const override {
    const Argument& x = call.input(input());
    ForEachRow(call.device(), x.sequences.count, WorkPerSequence(x),
               ContextKernel{window_, x.sequences, x.value, call.parameter(padding_), out});
  }

  void Backward(LayerCall& call, ConstMatrixView dy) const override {
    const Argument& x = call.input(input());
    if (const auto dx = NextOrNone(call.input_gradient(input()))) {
      ForEachRow(call.device(), x.sequences.count, WorkPerSequence(x),
                 StepSlopeKernel{window_, x.sequences, dy, dx});
    }
    if (const auto out = NextOrNone(call.parameter_gradient(padding_))) {
      ForEachElement(call.device(), out.view.rows, out.view.cols,
                     PaddingSlopeKernel{window_, x.sequences, dy, out});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxSteps steps = call.steps();
    const OnnxValue x = call.input(input()), lengths = steps.Count().Cast(OnnxType::kInt64);
    std::vector<OnnxValue> blocks;
    for (int block = 0; block < window_.length; ++block) {
      const OnnxValue step = steps.Places() + (window_.start + block), has_begun = step.IsAbove(-1);
      const OnnxValue is_inside = has_begun.Op("And", {step.Op("Less", {lengths})});
      const OnnxValue fits =
          has_begun.Op("And", {step.Op("Less", {x.Op("Shape").PickColumns({1})})});
      OnnxValue outside = x.Scalar(0);
      if (padding_) {
        const OnnxValue row = has_begun.Where(step - lengths, step) + window_.rows_before();
        const OnnxValue is_read = steps.mask.Op("And", {is_inside.Op("Not")});
        outside = call.parameter(padding_).Op("Gather", {is_read.Where(row, 0)});
      }
      const OnnxValue shifted = x.Op("Gather", {fits.Where(step, 0)}, {{"axis", 1}});
      blocks.push_back(is_inside.Unsqueeze({-1}).Where(shifted, outside));
    }
    return SideBySide(blocks);
  }

 private:
  int64_t WorkPerSequence(const Argument& x) const {
    return int64_t{width()} * x.rows / std::max(x.sequences.count, 1);
  }

  Window window_;
  ParameterId padding_;
};

}  // namespace

int64_t PaddingRows(const ProjectionConfig& context) {
  const int64_t first = context.context_start(), last = first + context.context_length() - 1;
  return context.trainable_padding() ? std::max<int64_t>(-first, 0) + std::max<int64_t>(last, 0)
                                     : 0;
}

std::unique_ptr<Projection> MakeContextProjection(const Projection::Setup& setup) {
  constexpr int kFarthest = 1 << 20;
  const int start = setup.config.context_start(), length = setup.config.context_length();
  if (length < 1 || length > kFarthest || start < -kFarthest || start > kFarthest) {
    setup.Reject(Cat("has context_start ", start, " and context_length ", length,
                     ", but needs a length of 1 or more, and both within 2^20. For a step and its "
                     "two neighbours use -1 and 3."));
  }
  return std::make_unique<Context>(setup);
}

}  // namespace paddle_mini
