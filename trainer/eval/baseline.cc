#include "trainer/eval/baseline.h"

#include <deque>
#include <map>
#include <set>

#include "data/features/encoders/scaling.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"
#include "trainer/eval/guessing_network.h"
#include "trainer/eval/rankings.h"
#include "trainer/pair_identities.h"

namespace paddle_mini {
namespace {

// A baseline should take a moment, however large the data is.
constexpr int64_t kMostClassScores = 20'000'000, kMostDrawnRows = 500'000;

// Popularity as a model of width 1: every user's vector is 1, and an item's is minus its rank.
Metrics RankByPopularity(Meter meter, TestSet& data, int64_t& users) {
  Device& device = data.model().network.device();
  data.ForEachPart([&](const Dataset& part) {
    const Retrieval& retrieval = *part.retrieval;
    std::vector<float> popular(retrieval.items->num_rows, -INFINITY);
    float place = 0;
    for (const int item : data.model().interactions.value().ByPopularity()) popular[item] = place--;
    Matrix everyone(device), items(device);
    everyone.Upload(std::vector<float>(retrieval.relevant.count, 1));
    items.Upload(popular);
    users += everyone.rows();
    JudgeRankings(everyone, items, retrieval, meter);
  });
  Metrics metrics = meter.Finish(1);
  metrics.erase(metrics.begin());  // It has no cost.
  return metrics;
}

Baseline RankByPopularity(const EvaluatorChoice& choice, const std::string& metric, TestSet& data) {
  int64_t users = 0;
  const Metrics metrics =
      RankByPopularity(Meter(data.model().network, {choice}, /*training=*/false), data, users);
  return {kPopularity, ValueOf(metrics, metric), users};
}

// In a random order, each place has a relevant document with the same chance.
Baseline SearchAtRandom(const EvaluatorChoice& choice, TestSet& data) {
  PairIdentities pairs;
  data.ForEachPart([&](const Dataset& part) {
    AddPairIdentities(data.model().network, {choice.inputs[0], choice.inputs[1]}, part, pairs);
  });
  std::map<uint64_t, std::set<uint64_t>> relevant;
  std::set<uint64_t> documents;
  for (const auto& [query, document] : pairs) {
    relevant[query].insert(document);
    documents.insert(document);
  }
  const auto discounts = [&](size_t places) {
    double sum = 0;
    for (int place = 0; place < std::min<int64_t>(places, choice.options.Integer("top_k")); ++place)
      sum += 1 / std::log2(place + 2);
    return sum;
  };
  const double of_each = discounts(documents.size()) / static_cast<double>(documents.size());
  double sum = 0;
  for (const auto& [query, own] : relevant)
    sum += static_cast<double>(own.size()) * of_each / discounts(own.size());
  return {"a random order", sum / static_cast<double>(relevant.size()), std::ssize(relevant)};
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

// It leaves the method for the caller to name.
Baseline MeasureDraws(const GuessingNetwork& guessing, int draws, int64_t step,
                      const std::string& metric, TestSet& data, CpuDevice& host) {
  std::deque<Meter> meters;
  for (int draw = 0; draw < draws; ++draw)
    meters.emplace_back(guessing.network(), std::vector{guessing.choice()}, /*training=*/false);
  if (meters[0].targets().empty()) return {"", NAN};  // The evaluator takes no plain scores.
  const Weights none;
  Workspace workspace(guessing.network(), none, {.targets = meters[0].targets()});
  Batch batch;
  uint64_t num_batches = 0;
  int64_t rows = 0;
  data.ForEachPart([&](const Dataset& part) {
    if (part.num_rows == 0) return;
    const Dataset own = guessing.Select(part);
    Batcher batches(own, /*whole_queries=*/true, BatchSizeForReading(guessing.network(), own),
                    host);
    if (step > 1) batches.Shuffle(num_batches);
    for (int index = 0; index < batches.num_batches(); ++index) {
      if (num_batches++ % step != 0) continue;
      Phase::Poll();
      batches.GetSlice(index, {}, batch);
      const Rows& labels = guessing.LabelsIn(batch.feed);
      rows += labels.count - std::ranges::count(labels.missing, 1);
      for (int draw = 0; draw < draws; ++draw) {
        guessing.AddGuesses(num_batches, draw, batch.feed);
        workspace.Load(batch.feed, num_batches);
        workspace.Forward();
        meters[draw].Add(workspace);
      }
    }
  });
  Moments values;
  for (Meter& meter : meters) values.Add(ValueOf(meter.Finish(1), metric));
  return {"", values.mean(), rows,
          values.lowest() < values.highest() ? 1 / values.Fit("standard", 1).scale : 0};
}

std::optional<Baseline> GuessLabels(EvaluatorChoice choice, const std::string& metric,
                                    const LabelSummaries& summaries, TestSet& data,
                                    CpuDevice& host) {
  const Network& network = data.model().network;
  const std::optional<int> slot = LabelSlotOf(network, choice);
  if (!slot) return std::nullopt;
  const DataSlot& label = network.data()[*slot];
  const auto summary = summaries.find(label.name);
  if (summary == summaries.end()) return std::nullopt;
  const bool scores_classes = network.graph().node(choice.inputs[0]).is_cost();
  const int width = (scores_classes ? label.shape : network.node(choice.inputs[0]).shape).width;
  const std::optional<Guess> guess = Guess::For(choice, label, summary->second, width);
  if (!guess) return std::nullopt;
  if (choice.weight >= 0 &&
      (IsLearned(network, choice.weight) || EncoderOf(data.model().feeds[*slot]).makes_sequences))
    choice.weight = -1;
  choice.where.clear();
  const int64_t step = width <= 2 ? 1 : 1 + data.num_rows() * width / kMostClassScores;
  const int64_t pairs = std::clamp<int64_t>(kMostDrawnRows / 2 / (data.num_rows() + 1), 1, 16);
  const GuessingNetwork guessing(network, std::move(choice), *slot, *guess, host);
  Baseline baseline = MeasureDraws(guessing, guess->has_noise ? static_cast<int>(2 * pairs) : 1,
                                   step, metric, data, host);
  baseline.method = baseline.spread > 0 || (label.kind == InputKind::kRelevance && guess->has_noise)
                        ? "a random order"
                        : guess->method;
  const double range =
      label.shape.unit * (summary->second.Quantile(0.9) - summary->second.Quantile(0.1));
  if (range > 0) baseline.typical_error = range / 2;
  return baseline;
}

}  // namespace

Metrics MeasurePopularity(TestSet& data) {
  int64_t users = 0;
  const Network& network = data.model().network;
  return RankByPopularity(
      Meter(network, ChooseEvaluators(network.graph(), data.request().metrics), /*training=*/false),
      data, users);
}

std::optional<Baseline> MeasureBaseline(const EvaluatorChoice& choice, const std::string& metric,
                                        const LabelSummaries& labels, TestSet& data,
                                        CpuDevice& host) {
  // Every label then takes one edit.
  if (choice.spec->type == "edit_distance")
    return Baseline{"predicting no labels", 1, data.num_rows()};
  const std::optional<Baseline> baseline = choice.spec->type == "search_ndcg"
                                               ? SearchAtRandom(choice, data)
                                           : data.model().network.As<Matcher>(choice.inputs[0])
                                               ? RankByPopularity(choice, metric, data)
                                               : GuessLabels(choice, metric, labels, data, host);
  return baseline && !std::isnan(baseline->value) ? baseline : std::nullopt;
}

}  // namespace paddle_mini
