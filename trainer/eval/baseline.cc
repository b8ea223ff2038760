#include "trainer/eval/baseline.h"

#include <deque>

#include "data/features/encoders/scaling.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"
#include "trainer/eval/guessing_network.h"

namespace paddle_mini {
namespace {

// A baseline should take a moment, however large the data is.
constexpr int64_t kMostBaselineScores = 100'000'000, kLeastWorkOfRow = 512,
                  kMostDrawnRows = 500'000;

double ValueOf(const Metrics& metrics, const std::string& name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? NAN : found->value;
}

Baseline RankByPopularity(const EvaluatorChoice& choice, const std::string& metric, TestSet& data) {
  const Network& network = data.model().network;
  Device& device = network.device();
  Meter meter(network, {choice}, /*training=*/false);
  Matrix scores(device);
  Array<int> relevant(device);
  data.ForEachPart([&](const Dataset& part) {
    const Retrieval& retrieval = *part.retrieval;
    std::vector<float> popular(retrieval.items->num_rows, -INFINITY), own;
    float place = 0;
    for (const int item : data.model().interactions.value().ByPopularity()) popular[item] = place--;
    const int64_t step = 1 + retrieval.relevant.count * std::ssize(popular) / kMostBaselineScores;
    for (int64_t user = 0; user < retrieval.relevant.count; user += step) {
      Phase::Poll();
      const auto items_of = [&](const Rows& rows) {
        return std::span(rows.ids).first(rows.row_starts[user + 1]).subspan(rows.row_starts[user]);
      };
      own = popular;
      for (const int item : items_of(retrieval.excluded)) own[item] = -INFINITY;
      scores.Resize(1, retrieval.items->num_rows);
      scores.Upload(own);
      // The row's two offsets come first.
      std::vector<int> row = {2, 2 + static_cast<int>(items_of(retrieval.relevant).size())};
      std::ranges::copy(items_of(retrieval.relevant), std::back_inserter(row));
      relevant.Upload(row);
      meter.AddRankings(scores.view(),
                        {.rows = 1, .ids = relevant.data(), .row_starts = relevant.data()});
    }
  });
  return {"recommending the most popular items", ValueOf(meter.Finish(1), metric)};
}

// The data layer that an evaluator's labels come from.
std::optional<int> LabelSlotOf(const Network& network, const EvaluatorChoice& choice) {
  for (const int input : std::span(choice.inputs).subspan(1)) {
    if (IsLearned(network, input)) continue;
    const std::vector<bool> upstream = network.graph().Upstream({input});
    for (const DataSlot& slot : network.data()) {
      if (upstream[slot.node]) return network.node(slot.node).slot;
    }
  }
  return std::nullopt;
}

std::vector<double> MeasureDraws(const GuessingNetwork& guessing, int draws, int64_t step,
                                 const std::string& metric, TestSet& data, CpuDevice& host) {
  std::deque<Meter> meters;
  for (int draw = 0; draw < draws; ++draw)
    meters.emplace_back(guessing.network(), std::vector{guessing.choice()}, /*training=*/false);
  if (meters[0].targets().empty()) return {NAN};  // The evaluator takes no plain scores.
  const Weights none;
  Workspace workspace(guessing.network(), none, {.targets = meters[0].targets()});
  Batch batch;
  uint64_t num_batches = 0;
  data.ForEachPart([&](const Dataset& part) {
    if (part.num_rows == 0) return;
    const Dataset own = guessing.Select(part);
    const Batcher batches(own, /*whole_queries=*/true, BatchSizeForReading(guessing.network(), own),
                          host);
    for (int index = 0; index < batches.num_batches(); ++index) {
      if (num_batches++ % step != 0) continue;
      Phase::Poll();
      batches.GetSlice(index, {}, batch);
      for (int draw = 0; draw < draws; ++draw) {
        guessing.AddGuesses(num_batches, draw, batch.feed);
        workspace.Load(batch.feed, num_batches);
        workspace.Forward();
        meters[draw].Add(workspace);
      }
    }
  });
  std::vector<double> values(draws);
  std::ranges::transform(meters, values.begin(),
                         [&](Meter& meter) { return ValueOf(meter.Finish(1), metric); });
  return values;
}

std::optional<Baseline> GuessLabels(EvaluatorChoice choice, const std::string& metric,
                                    TestSet& data, CpuDevice& host) {
  const Network& network = data.model().network;
  const std::optional<int> slot = LabelSlotOf(network, choice);
  if (!slot) return std::nullopt;
  const FittedFeed& labels = data.model().feeds[*slot];
  const bool scores_classes = network.graph().node(choice.inputs[0]).is_cost();
  const int width = scores_classes ? labels.width() : network.node(choice.inputs[0]).shape.width;
  const std::optional<Guess> guess = Guess::For(choice, labels, width);
  if (!guess) return std::nullopt;
  if (choice.weight >= 0 &&
      (IsLearned(network, choice.weight) || EncoderOf(labels).makes_sequences))
    choice.weight = -1;
  choice.where.clear();
  const int64_t step =
      1 + data.num_rows() * std::max<int64_t>(width, kLeastWorkOfRow) / kMostBaselineScores;
  const int64_t pairs =
      std::clamp<int64_t>(kMostDrawnRows / 2 / (data.num_rows() / step + 1), 1, 16);
  const GuessingNetwork guessing(network, std::move(choice), *slot, *guess, host);
  const std::vector<double> values = MeasureDraws(
      guessing, guess->has_noise ? static_cast<int>(2 * pairs) : 1, step, metric, data, host);
  Moments moments;
  for (const double value : values) moments.Add(value);
  const bool varies = moments.lowest() < moments.highest();
  return Baseline{varies ? "a random order" : guess->method, moments.mean(),
                  varies ? 1 / moments.Fit("standard", 1).scale : 0};
}

}  // namespace

std::optional<Baseline> MeasureBaseline(const EvaluatorChoice& choice, const std::string& metric,
                                        TestSet& data, CpuDevice& host) {
  const std::optional<Baseline> baseline = data.model().network.As<Matcher>(choice.inputs[0])
                                               ? RankByPopularity(choice, metric, data)
                                               : GuessLabels(choice, metric, data, host);
  return baseline && !std::isnan(baseline->value) ? baseline : std::nullopt;
}

}  // namespace paddle_mini
