#include "layers/cost/sampled_cost.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct SampledBprKernel {
  SampledCost::Scores scores;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = scores.sampled.cols;
    float* sampled = scores.sampled.Row(row);
    const float* offsets = scores.offsets.Row(row);
    const float chosen = scores.chosen(row), scale = scores.scale;
    const auto counts = [&](int i) { return offsets[i] > kLeftOut / 2 ? 1.f : 0.f; };
    const float share = 1 / Max(lanes.Sum(count, counts), 1.f);
    const float cost =
        lanes.Sum(count, [&](int i) { return counts(i) * Softplus(scale * sampled[i] - chosen); });
    lanes.For(count, [&](int i) {
      sampled[i] = counts(i) * share * Sigmoid(scale * sampled[i] - chosen);
    });
    const float pull = lanes.Sum(count, [&](int i) { return sampled[i]; });
    lanes.Once([&] {
      scores.cost(row) = share * cost;
      scores.chosen(row) = -pull;
    });
  }
};

class SampledBpr final : public SampledCost {
 public:
  using SampledCost::SampledCost;

 private:
  void CostAndSlopes(Device& device, const Scores& scores) const override {
    ForEachLongRow(device, scores.sampled.rows, scores.sampled.cols,
                   16 * int64_t{scores.sampled.cols}, SampledBprKernel{scores});
  }
};

const RegisterLayer<SampledBpr> kSampledBpr({
    .type = "sampled_bpr",
    .doc =
        "`bpr_loss` against sampled items. With s = scale user·item, the mean of ln(1 + e^(s_j - "
        "s_chosen)) over the negatives j that the user is not known to like, or 0 if there are "
        "none. The layer predicts s, and serves `recommend`.",
    .role = LayerSpec::Role::kCost,
    .inputs = SampledCost::Inputs(),
    .options = SampledCost::ScaleOption(),
    .metrics = {"recall@20"},
    .example = R"pb(layers { name: "user" type: "data" size: 3 }
                    layers { name: "item" type: "data" size: 3 }
                    layers { name: "negatives" type: "data" size: 5 }
                    layers { name: "cost" type: "sampled_bpr" input: ["user", "item", "negatives"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
