#include "layers/cost/sampled_cost.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct SoftmaxKernel {
  SampledCost::Scores scores;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = scores.sampled.cols;
    float* sampled = scores.sampled.Row(row);
    const float* offsets = scores.offsets.Row(row);
    const float chosen = scores.chosen(row), scale = scores.scale;
    lanes.For(count, [&](int i) { sampled[i] = scale * sampled[i] + offsets[i]; });
    const float top = Max(chosen, lanes.Max(count, [&](int i) { return sampled[i]; }));
    lanes.For(count, [&](int i) { sampled[i] = Exp(sampled[i] - top); });
    const float others = lanes.Sum(count, [&](int i) { return sampled[i]; });
    const float sum = others + Exp(chosen - top), share = 1 / sum;
    lanes.For(count, [&](int i) { sampled[i] *= share; });
    lanes.Once([&] {
      scores.cost(row) = top - chosen + Log(sum);
      scores.chosen(row) = -others * share;
    });
  }
};

class SampledSoftmax final : public SampledCost {
 public:
  using SampledCost::SampledCost;

 private:
  void CostAndSlopes(Device& device, const Scores& scores) const override {
    ForEachLongRow(device, scores.sampled.rows, scores.sampled.cols,
                   8 * int64_t{scores.sampled.cols}, SoftmaxKernel{scores});
  }
};

const RegisterLayer<SampledSoftmax> kSampledSoftmax({
    .type = "sampled_softmax",
    .doc = "Softmax over a user's chosen item and sampled ones. With s = scale user·item, the cost "
           "is -s_chosen + ln(e^s_chosen + Σ e^(s_j + c_j)) over the negatives j that the user is "
           "not known to like. c_j is -ln of how much likelier than uniform j was to be drawn. The "
           "layer predicts s, and serves `recommend`.",
    .role = LayerSpec::Role::kCost,
    .inputs = SampledCost::Inputs(),
    .options = SampledCost::ScaleOption(),
    .metrics = {"recall@20"},
    .example = R"pb(layers { name: "user" type: "data" size: 3 }
                    layers { name: "item" type: "data" size: 3 }
                    layers { name: "negatives" type: "data" size: 5 }
                    layers { name: "cost" type: "sampled_softmax" input: ["user", "item", "negatives"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
