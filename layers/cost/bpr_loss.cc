#include "math/launch.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

struct BprKernel {
  ConstMatrixView scores;
  const int* labels;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int label = labels[row];
    const float* x = scores.Row(row);
    const float sum = lanes.Sum(scores.cols, [&](int j) {
      const float term = Softplus(x[j] - x[label]);
      return j == label ? 0 : term;
    });
    lanes.Once([&] { out(row) = sum / static_cast<float>(scores.cols - 1); });
  }
};

struct BprSlopeKernel {
  ConstMatrixView scores;
  const int* labels;
  ConstMatrixView arriving;
  MatrixView pulls;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int label = labels[row];
    const float* x = scores.Row(row);
    float* pull = pulls.Row(row);
    const float factor = arriving(row) / static_cast<float>(scores.cols - 1);
    lanes.For(scores.cols,
              [&](int j) { pull[j] = (j == label ? 0 : factor) * Sigmoid(x[j] - x[label]); });
    const float total = lanes.Sum(scores.cols, [&](int j) { return pull[j]; });
    lanes.For(scores.cols, [&](int j) { out.Put(row, j, pull[j] - (j == label ? total : 0)); });
  }
};

class BprLoss final : public Layer {
 public:
  explicit BprLoss(LayerSetup& setup) {
    if (setup.input(0).width < 2) {
      setup.RejectInput(0, "width 2 or more", "Score the positive item and at least one other.");
    }
  }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView scores = call.input(0).value;
    ForEachRow(call.device(), scores.rows, 8 * int64_t{scores.cols},
               BprKernel{scores, call.input(1).sparse.ids, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView scores = call.input(0).value;
    if (const Gradient::Target gradient = NextOrNone(call.input_gradient(0))) {
      ForEachRow(call.device(), scores.rows, 8 * int64_t{scores.cols},
                 BprSlopeKernel{scores, call.input(1).sparse.ids, call.output_gradient(),
                                call.Scratch(0, scores.rows, scores.cols), gradient});
    }
  }
};

const RegisterLayer<BprLoss> kBprLoss({
    .type = "bpr_loss",
    .doc = "Bayesian personalised ranking (Rendle et al., 2009). The mean, over every column j but "
           "the label's, of ln(1 + e^(score_j - score_label)).",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"scores", InputKind::kDense},
               {.name = "label", .kind = InputKind::kClassLabel, .as_wide_as = "scores"}},
    .metrics = {"accuracy"},
    .example = R"pb(layers { name: "scores" type: "data" size: 5 }
                    layers { name: "chosen" type: "data" }
                    layers { name: "cost" type: "bpr_loss" input: ["scores", "chosen"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
