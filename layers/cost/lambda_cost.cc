#include <algorithm>
#include <numeric>

#include "math/launch.h"
#include "math/ranking.h"
#include "paddle_mini/layer.h"
#include "paddle_mini/runtime/missing_rows.h"

namespace paddle_mini {
namespace {

struct Settings {
  int cut_off;
  int sorted;  // Ranks from here on have no discount.
  bool rank_by_label;
  bool exponential;
  float norm_offset;
};

// A batch's lists, with a value a row of what Forward leaves for Backward.
struct Lists {
  Settings settings;
  Sequences bounds;
  const float* scores;
  const float* grades;
  RowFlags missing;
  float* gains;  // Over the list's ideal DCG; all 0 if it has none.
  int* order;    // The items by rank. Those with no label come last, and are in no pair.
};

struct NdcgKernel {
  Lists lists;
  float* ndcg;
  float* terms;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const Settings& settings = lists.settings;
    const int first = lists.bounds.starts[list], count = lists.bounds.Length(list);
    const RowFlags missing = lists.missing.From(first);
    const int labelled = CountUnflagged(lanes, missing, count),
              top = Min(labelled, settings.cut_off);
    const float* scores = lists.scores + first;
    float* gains = lists.gains + first;
    int* order = lists.order + first;
    const auto sort = [&](const float* values) {
      SortDescending(lanes, count, order, values, missing);
    };
    lanes.For(count,
              [&](int i) { gains[i] = Gain(lists.grades[first + i], settings.exponential); });
    sort(gains);
    const float ideal = Dcg(lanes, top, order, gains);
    sort(scores);
    // Sorting hides a score that is not finite; this is then NaN, and otherwise 0.
    const float poison = lanes.Sum(count, [&](int i) { return scores[i] - scores[i]; });
    const float value = (ideal > 0 ? Dcg(lanes, top, order, gains) / ideal : 0) + poison;
    if (settings.rank_by_label) sort(gains);
    lanes.For(count, [&](int i) {
      ndcg[first + i] = value;
      terms[first + i] = ideal > 0 ? (1 - value) / static_cast<float>(labelled) : poison;
      gains[i] = ideal > 0 ? gains[i] / ideal : 0;
    });
  }
};

// Works on copies in rank order, so that the loops over pairs read neighbouring values.
struct LambdaKernel {
  Lists lists;
  const float* arriving;
  MatrixView ranked;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const int first = lists.bounds.starts[list], count = lists.bounds.Length(list);
    const int labelled = CountUnflagged(lanes, lists.missing.From(first), count);
    const int sorted = Min(labelled, lists.settings.sorted);
    const int* order = lists.order + first;
    float *scores = &ranked(0, first), *gains = &ranked(1, first), *discounts = &ranked(2, first);
    float *pulls = &ranked(3, first), *lambdas = &ranked(4, first);
    lanes.For(count, [&](int rank) {
      scores[rank] = lists.scores[first + order[rank]];
      gains[rank] = lists.gains[first + order[rank]];
      discounts[rank] = rank < sorted ? Discount(rank) : 0;
      lambdas[rank] = 0;
    });
    const float offset = lists.settings.norm_offset;
    for (int upper = 0; upper < sorted; ++upper) {
      const int below = labelled - upper - 1;
      lanes.For(below, [&](int i) {
        const int lower = upper + 1 + i;
        const float gain_gap = gains[upper] - gains[lower], lead = scores[upper] - scores[lower];
        pulls[lower] =
            gain_gap * (discounts[upper] - discounts[lower]) * Sigmoid(gain_gap > 0 ? -lead : lead);
        pulls[lower] /= offset > 0 ? offset + Max(lead, -lead) : 1;
        lambdas[lower] += pulls[lower];
      });
      const float total = lanes.Sum(below, [&](int i) { return pulls[upper + 1 + i]; });
      lanes.Once([&] { lambdas[upper] -= total; });
    }
    const float factor = lanes.Sum(count, [&](int i) { return arriving[first + i]; }) /
                         static_cast<float>(Max(labelled, 1));
    lanes.For(count, [&](int rank) { out.Put(first + order[rank], 0, factor * lambdas[rank]); });
  }
};

class LambdaCost final : public Layer, public RuleDefinedGradient {
 public:
  explicit LambdaCost(LayerSetup& setup)
      : settings_{.cut_off = setup.options().Integer("NDCG_num"),
                  .sorted = setup.options().Integer("max_sort_size"),
                  .rank_by_label = setup.options().Flag("rank_by_label"),
                  .exponential = setup.options().Text("gain") == "exponential",
                  .norm_offset = setup.options().Number("norm_offset")} {
    if (!(settings_.norm_offset >= 0))
      setup.Reject("norm_offset", "norm_offset needs to be 0 or more.");
    if (settings_.cut_off < 1) setup.Reject("NDCG_num", "NDCG_num needs to be 1 or more.");
    if (settings_.sorted == -1) settings_.sorted = std::numeric_limits<int>::max();
    if (settings_.sorted < 1)
      setup.Reject("max_sort_size", "max_sort_size needs to be 1 or more, or -1 for all.");
    if (settings_.exponential) {
      setup.LimitValues(1, kMostExponentialGrade,
                        "A gain of 2^relevance would overflow; for linear gain add options { key: "
                        "\"gain\" value: \"linear\" }.");
    }
  }

  void Forward(LayerCall& call) const override {
    const Lists lists = ListsOf(call);
    ForEachRow(call.device(), lists.bounds.count, 64 * MeanLength(call),
               NdcgKernel{lists, call.output().data, call.ObjectiveTerms().data});
  }

  void Backward(LayerCall& call) const override {
    const Lists lists = ListsOf(call);
    if (const Gradient::Target gradient = NextOrNone(call.input_gradient(0))) {
      ForEachRow(call.device(), lists.bounds.count, 8 * MeanLength(call) * MeanLength(call),
                 LambdaKernel{lists, call.output_gradient().data,
                              call.Scratch(2, 5, call.input(0).rows), gradient});
    }
  }

  std::vector<double> ReferenceGradient(std::span<const Rows> inputs,
                                        std::span<const float> arriving) const override {
    std::vector<double> gradient(arriving.size());
    const std::vector<int>& starts = inputs[0].sequence_starts;
    for (size_t list = 0; list + 1 < starts.size(); ++list) {
      const int first = starts[list], count = starts[list + 1] - first;
      const std::vector<double> lambdas =
          AllPairs(std::span(inputs[0].values).subspan(first, count),
                   std::span(inputs[1].values).subspan(first, count));
      const double total =
          std::accumulate(arriving.begin() + first, arriving.begin() + first + count, 0.0);
      for (int i = 0; i < count; ++i) gradient[first + i] = lambdas[i] * total / count;
    }
    return gradient;
  }

 private:
  Lists ListsOf(LayerCall& call) const {
    const Argument& scores = call.input(0);
    return {settings_,
            scores.sequences,
            scores.value.data,
            call.input(1).value.data,
            call.input(1).missing,
            call.Scratch(0, scores.rows, 1).data,
            call.Scratch<int>(1, scores.rows, 1).data};
  }

  static int64_t MeanLength(const LayerCall& call) {
    return call.input(0).rows / std::max(call.input(0).sequences.count, 1);
  }

  // The doc string's formula, word for word and in double precision.
  std::vector<double> AllPairs(std::span<const float> scores, std::span<const float> grades) const {
    const int count = static_cast<int>(scores.size());
    const auto gain = [&](int i) {
      return settings_.exponential ? std::exp2(double{grades[i]}) - 1 : grades[i];
    };
    const auto discount = [&](std::span<const float> by, int i, int limit) {
      int rank = 0;
      for (int j = 0; j < count; ++j) rank += by[j] > by[i] || (by[j] == by[i] && j < i) ? 1 : 0;
      return rank < limit ? 1 / std::log2(rank + 2.0) : 0;
    };
    double ideal = 0;
    std::vector<double> discounts(count), lambdas(count);
    for (int i = 0; i < count; ++i) {
      ideal += gain(i) * discount(grades, i, settings_.cut_off);
      discounts[i] = discount(settings_.rank_by_label ? grades : scores, i, settings_.sorted);
    }
    for (int better = 0; better < count; ++better) {
      for (int worse = 0; worse < count; ++worse) {
        if (grades[better] <= grades[worse]) continue;
        const double lead = double{scores[better]} - scores[worse];
        const double norm = settings_.norm_offset > 0 ? settings_.norm_offset + std::abs(lead) : 1;
        const double lambda =
            -std::abs((gain(better) - gain(worse)) * (discounts[better] - discounts[worse])) /
            ((1 + std::exp(lead)) * ideal * norm);
        lambdas[better] += lambda;
        lambdas[worse] -= lambda;
      }
    }
    return lambdas;
  }

  Settings settings_;
};

const RegisterLayer<LambdaCost> kLambdaCost({
    .type = "lambda_cost",
    .doc = "LambdaRank (Burges et al., 2006), which trains for NDCG. Each row outputs its list's "
           "NDCG, and the list counts as 1 - NDCG in the objective. The gradient is defined "
           "directly, and is not a derivative: for each pair, λ = -abs(Δgain Δdiscount) / ((1 + "
           "e^(s_better - s_worse)) idealDCG) is added to the more relevant item and taken from "
           "the other, with discount 1/log2(rank + 2) and ranks from the current scores, ties in "
           "row order. A list with no relevant item outputs 0 and adds nothing. A list's weight is "
           "the mean of its rows'.",
    .role = LayerSpec::Role::kCost,
    .inputs =
        {{.name = "score", .kind = InputKind::kDense, .width = 1, .sequence = true},
         {.name = "relevance", .kind = InputKind::kRelevance, .width = 1, .skips_missing = true}},
    .options = {{"NDCG_num", OptionType::kInteger, "10", "The k of NDCG@k."},
                {"max_sort_size", OptionType::kInteger, "-1",
                 "The truncation level. Ranks from here on have discount 0, so a list of n items "
                 "has about this many times n pairs. -1 means no truncation."},
                {"rank_by_label", OptionType::kFlag, "false",
                 "Takes ranks from the relevance, as legacy Paddle did."},
                {"norm_offset", OptionType::kNumber, "0",
                 "If above 0, each λ is divided by this plus abs(s_better - s_worse). Pairs that "
                 "are nearly tied then count most, which follows NDCG more closely. LightGBM does "
                 "the same, with 0.01."},
                {"gain",
                 OptionType::kText,
                 "exponential",
                 "2^relevance - 1, for relevance up to 100; or the relevance itself.",
                 {"exponential", "linear"}}},
    .metrics = {"ndcg@NDCG_num"},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "relevance" type: "data" }
                    layers { name: "cost" type: "lambda_cost" input: ["score", "relevance"] NDCG_num: 3 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
