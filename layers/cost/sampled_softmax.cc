#include "layers/cost/sampled_cost.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// Leaves the negatives' exponentials in `sampled`. All of a user's chosen items share them.
struct SoftmaxKernel {
  SampledCost::Scores scores;
  float margin;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    const int first = scores.Begin(user), chosen = scores.End(user) - first;
    if (chosen == 0) return lanes.Once([&] { scores.sums(user) = 1; });
    const int count = scores.sampled.cols;
    float* sampled = scores.sampled.Row(user);
    const float* offsets = scores.offsets.Row(user);
    const float scale = scores.scale;
    lanes.For(count, [&](int i) { sampled[i] = scale * sampled[i] + offsets[i]; });
    const float top = lanes.Max(count, [&](int i) { return sampled[i]; });
    lanes.For(count, [&](int i) { sampled[i] = Exp(sampled[i] - top); });
    const float sum = lanes.Sum(count, [&](int i) { return sampled[i]; });
    const float rival = top + Log(sum) + margin;
    lanes.Once([&] { scores.sums(user) = sum; });
    lanes.For(chosen, [&](int i) {
      const float lead = rival - scores.chosen(first + i);
      scores.cost(first + i) = Softplus(lead);
      scores.pulls(first + i) = Sigmoid(lead);
    });
  }
};

struct SoftmaxFactorKernel {
  SampledCost::Scores scores;
  ConstMatrixView factors;
  MatrixView user_factors;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int user) const {
    float total = 0;
    for (int row = scores.Begin(user); row < scores.End(user); ++row)
      total += factors(row) * scores.pulls(row);
    user_factors(user) = total / scores.sums(user);
  }
};

class SampledSoftmax final : public SampledCost {
 public:
  explicit SampledSoftmax(LayerSetup& setup)
      : SampledCost(setup), margin_(setup.options().Number("margin")) {}

 private:
  void Costs(Device& device, const Scores& scores) const override {
    ForEachLongRow(device, scores.sampled.rows, scores.sampled.cols,
                   8 * int64_t{scores.sampled.cols}, SoftmaxKernel{scores, margin_});
  }

  MatrixView Slopes(LayerCall& call, const Scores& scores, ConstMatrixView factors,
                    MatrixView user_factors) const override {
    ForEachElement(call.device(), 1, user_factors.rows,
                   SoftmaxFactorKernel{scores, factors, user_factors});
    return scores.sampled;
  }

  float margin_;
};

const RegisterLayer<SampledSoftmax> kSampledSoftmax({
    .type = "sampled_softmax",
    .doc = "Softmax over a user's positive item and sampled negatives. With s = scale user·item, "
           "the cost is ln(1 + Σ e^(s_j + c_j + margin - s_chosen)) over the negatives j that the "
           "user is not known to like. c_j is the logQ correction: -ln of j's sampling probability "
           "relative to uniform. The layer predicts s, and works with `recommend`.",
    .role = LayerSpec::Role::kCost,
    .inputs = SampledCost::Inputs(),
    .options = {SampledCost::ScaleOption(),
                {"margin", OptionType::kNumber, "0",
                 "Below 0, an item that already leads most negatives is pushed no further, which "
                 "reduces overfitting when there are thousands of them."}},
    .metrics = {"recall@20"},
    .example = R"pb(layers { name: "user" type: "data" size: 3 }
                    layers { name: "item" type: "data" size: 3 }
                    layers { name: "negatives" type: "data" size: 5 }
                    layers { name: "cost" type: "sampled_softmax" input: ["user", "item", "negatives"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
