#include "layers/cost/class_cross_entropy.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

struct Scores {
  bool are_logits;
  bool normalised;
  float alpha;
  ConstMatrixView values;
  ConstMatrixView softmax;  // Of the logits, if the layer before has already worked that out.
  const int* labels;
  // For each row: its largest logit, and Z with that logit taken off all of them.
  MatrixView totals;

  PM_HOST_DEVICE float LogZ(int row) const { return totals(row, 0) + Log(totals(row, 1)); }
};

struct CrossEntropyKernel {
  Scores scores;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float* x = scores.values.Row(row);
    const int count = scores.values.cols;
    float top = 0, sum = 1;
    if (scores.normalised && scores.are_logits) {
      top = lanes.Max(count, [&](int i) { return x[i]; });
      // The largest probability is e^0 / Z.
      sum = scores.softmax ? 1 / lanes.Max(count, [&](int i) { return scores.softmax(row, i); })
                           : lanes.Sum(count, [&](int i) { return Exp(x[i] - top); });
    } else if (scores.normalised) {
      sum = lanes.Sum(count, [&](int i) { return x[i]; });
    }
    lanes.Once([&] {
      scores.totals(row, 0) = top;
      scores.totals(row, 1) = sum;
      const float chosen = x[scores.labels[row]], log_z = scores.LogZ(row);
      out(row) = (top - (scores.are_logits ? chosen : Log(chosen))) + Log(sum) +
                 scores.alpha * log_z * log_z;
    });
  }
};

struct CrossEntropySlopeKernel {
  Scores scores;
  ConstMatrixView arriving;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float* x = scores.values.Row(row);
    const int count = scores.values.cols, label = scores.labels[row];
    const float top = scores.totals(row, 0), factor = arriving(row);
    if (scores.softmax) {
      return lanes.For(count, [&](int i) {
        out.Put(row, i, factor * scores.softmax(row, i) - (i == label ? factor : 0));
      });
    }
    const float through_z = scores.normalised ? factor * (1 + 2 * scores.alpha * scores.LogZ(row)) /
                                                    scores.totals(row, 1)
                                              : 0;
    const float through_label = scores.are_logits ? factor : factor / x[label];
    const bool grows = scores.are_logits && scores.normalised;
    lanes.For(count, [&](int i) {
      out.Put(row, i, through_z * (grows ? Exp(x[i] - top) : 1) - (i == label ? through_label : 0));
    });
  }
};

Scores ScoresOf(LayerCall& call, bool are_logits, bool normalised, bool follows_softmax,
                float alpha) {
  const ConstMatrixView values = call.input(0).value;
  return {are_logits,
          normalised,
          alpha,
          values,
          follows_softmax ? call.input(0).activated : ConstMatrixView(),
          call.input(1).sparse.ids,
          call.Scratch(0, values.rows, 2)};
}

}  // namespace

ClassCrossEntropy::ClassCrossEntropy(LayerSetup& setup, std::optional<float> alpha)
    : normalises_(alpha.has_value()), alpha_(alpha.value_or(0)) {
  if (!setup.TakeLogits(0, "softmax")) {
    from_logits_ = setup.TakeLogits(0, "exponential");
    if (!alpha && (from_logits_ || setup.ActivationOf(0) == "sigmoid")) {
      setup.Warn(
          "its input does not sum to 1, so raising every output lowers the cost. Give the layer "
          "before it active_type \"softmax\".");
    }
    return;
  }
  if (alpha) {
    setup.Warn(
        "after a softmax the row sums to 1, so the penalty does nothing. Give the layer "
        "before it active_type \"exponential\".");
  }
  normalises_ = follows_softmax_ = true;
  alpha_ = 0;
}

void ClassCrossEntropy::Forward(LayerCall& call) const {
  const Scores scores = ScoresOf(call, from_logits_, normalises_, follows_softmax_, alpha_);
  ForEachLongRow(call.device(), scores.values.rows, scores.values.cols,
                 4 * int64_t{scores.values.cols}, CrossEntropyKernel{scores, call.output()});
}

void ClassCrossEntropy::Backward(LayerCall& call) const {
  const Scores scores = ScoresOf(call, from_logits_, normalises_, follows_softmax_, alpha_);
  if (const Gradient::Target gradient = NextOrNone(call.input_gradient(0))) {
    ForEachLongRow(call.device(), scores.values.rows, scores.values.cols,
                   4 * int64_t{scores.values.cols},
                   CrossEntropySlopeKernel{scores, call.output_gradient(), gradient});
  }
}

}  // namespace paddle_mini
