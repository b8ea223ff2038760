#include "layers/cost/sampled_cost.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct Comparisons {
  SampledCost::Scores scores;

  PM_HOST_DEVICE float Counts(int user, int i) const {
    return scores.offsets(user, i) > kLeftOut / 2 ? 1.f : 0.f;
  }
  PM_HOST_DEVICE float Lead(int user, int i, float chosen) const {
    return scores.scale * scores.sampled(user, i) - chosen;
  }
};

// With one chosen item a user, it replaces the sampled scores with their slopes.
struct SampledBprKernel : Comparisons {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    const int count = scores.sampled.cols;
    const float counted = Max(lanes.Sum(count, [&](int i) { return Counts(user, i); }), 1.f);
    lanes.Once([&] { scores.sums(user) = counted; });
    for (int row = scores.Begin(user); row < scores.End(user); ++row) {
      const float chosen = scores.chosen(row);
      const auto slope = [&](int i) { return Counts(user, i) * Sigmoid(Lead(user, i, chosen)); };
      const float cost = lanes.Sum(
          count, [&](int i) { return Counts(user, i) * Softplus(Lead(user, i, chosen)); });
      if (!scores.lists) lanes.For(count, [&](int i) { scores.sampled(user, i) = slope(i); });
      const float pull = scores.lists
                             ? lanes.Sum(count, slope)
                             : lanes.Sum(count, [&](int i) { return scores.sampled(user, i); });
      lanes.Once([&] {
        scores.cost(row) = cost / counted;
        scores.pulls(row) = pull / counted;
      });
    }
  }
};

struct SampledBprSlopeKernel : Comparisons {
  ConstMatrixView factors;
  MatrixView user_factors;
  MatrixView slopes;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    lanes.Once(
        [&] { user_factors(user) = (scores.lists ? 1 : factors(user)) / scores.sums(user); });
    if (!scores.lists) return;
    lanes.For(slopes.cols, [&](int i) { slopes(user, i) = 0; });
    for (int row = scores.Begin(user); row < scores.End(user); ++row) {
      const float chosen = scores.chosen(row), factor = factors(row);
      lanes.For(slopes.cols, [&](int i) {
        slopes(user, i) += factor * Counts(user, i) * Sigmoid(Lead(user, i, chosen));
      });
    }
  }
};

class SampledBpr final : public SampledCost {
 public:
  using SampledCost::SampledCost;

 private:
  void Costs(Device& device, const Scores& scores) const override {
    ForEachLongRow(device, scores.sampled.rows, scores.sampled.cols,
                   16 * int64_t{scores.sampled.cols}, SampledBprKernel{{scores}});
  }

  MatrixView Slopes(LayerCall& call, const Scores& scores, ConstMatrixView factors,
                    MatrixView user_factors) const override {
    const MatrixView sampled = scores.sampled;
    const MatrixView slopes =
        scores.lists ? call.Scratch(kOwnSlot, sampled.rows, sampled.cols) : sampled;
    const int length = scores.lists ? sampled.cols : 1;
    ForEachLongRow(call.device(), sampled.rows, length, 16 * int64_t{length},
                   SampledBprSlopeKernel{{scores}, factors, user_factors, slopes});
    return slopes;
  }
};

const RegisterLayer<SampledBpr> kSampledBpr({
    .type = "sampled_bpr",
    .doc = "`bpr_loss` against sampled items. With s = scale user·item, the mean of ln(1 + e^(s_j "
           "- s_chosen)) over the negatives j that the user is not known to like, or 0 if there "
           "are none. The layer predicts s, and works with `recommend`.",
    .role = LayerSpec::Role::kCost,
    .inputs = SampledCost::Inputs(),
    .options = {SampledCost::ScaleOption()},
    .metrics = {"recall@20"},
    .example = R"pb(layers { name: "user" type: "data" size: 3 }
                    layers { name: "item" type: "data" size: 3 }
                    layers { name: "negatives" type: "data" size: 5 }
                    layers { name: "cost" type: "sampled_bpr" input: ["user", "item", "negatives"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
