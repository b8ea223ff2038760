#include "trainer/report/outcomes.h"

#include <algorithm>

#include "model/classes.h"
#include "model/prediction.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

using OutcomeKind = Outcomes::Kind;

std::optional<OutcomeKind> KindOfOutcomes(const Prediction& prediction, InputKind kind) {
  const FittedFeed& label = *prediction.label();
  if (kind == InputKind::kRelevance || kind == InputKind::kNegatives ||
      prediction.labels_per_row() > 1)
    return std::nullopt;
  if (label.form() == FittedFeed::SPARSE) {
    return prediction.width() > 1 ? std::optional(OutcomeKind::kLabelSets) : std::nullopt;
  }
  if (prediction.labels_per_row() == 0 && prediction.width() <= 2 && PositiveClassOf(label, kind))
    return OutcomeKind::kTwoClasses;
  if (label.form() == FittedFeed::IDS &&
      (prediction.width() > 1 || prediction.labels_per_row() > 0))
    return OutcomeKind::kClasses;
  const bool is_number = label.form() == FittedFeed::DENSE && label.width() == 1;
  return is_number && prediction.width() == 1 ? std::optional(OutcomeKind::kNumbers) : std::nullopt;
}

// With all but the rows and the labels filled in.
std::vector<Outcomes::Row> PredictOutcomes(Prediction& prediction, const Outcomes& task,
                                           const Feed& feed) {
  std::vector<Outcomes::Row> rows;
  if (prediction.labels_per_row() > 0) {
    for (const int id : prediction.Labels(feed)) rows.push_back({0, 0, static_cast<float>(id), 0});
  } else if (task.kind == OutcomeKind::kClasses || task.kind == OutcomeKind::kLabelSets) {
    const Prediction::Best& best = prediction.Top(feed, 1);
    for (size_t i = 0; i < best.classes.size(); ++i)
      rows.push_back({0, 0, static_cast<float>(best.classes[i]), best.scores[i]});
  } else {
    const std::span<const float> values = prediction.Values(feed);
    const float threshold = task.gives_probabilities ? 0.5f : 0;
    for (size_t i = prediction.width() - 1; i < values.size(); i += prediction.width()) {
      const float says_yes = values[i] > threshold ? 1 : 0;
      rows.push_back({0, 0, task.kind == OutcomeKind::kNumbers ? values[i] : says_yes, values[i]});
    }
  }
  return rows;
}

// NaN if the row has none that the model knows.
float LabelOfRow(const FittedFeed& feed, const Rows& labels, int row, const Outcomes& task,
                 float predicted) {
  if (!labels.missing.empty() && labels.missing[row] != 0) return NAN;
  if (labels.form == Form::kDense) {
    const float value = labels.values[row];
    if (task.kind == OutcomeKind::kTwoClasses) return value > 0.5f ? 1 : 0;
    return ScalesTargets(feed) ? UnscaledTarget(feed, value) : value;
  }
  const std::span<const int> ids =
      labels.form == Form::kIds ? std::span(labels.ids).subspan(row, 1) : IdsInRow(labels, row);
  if (ids.empty() || ids[0] < 0 || predicted < 0) return NAN;
  return std::ranges::count(ids, static_cast<int>(predicted)) > 0 ? predicted
                                                                  : static_cast<float>(ids[0]);
}

}  // namespace

std::optional<Outcomes> FindOutcomes(const Model& model, int node, Table table, CpuDevice& host) {
  const Network& network = model.network;
  Prediction prediction(model, node);
  if (!prediction.label() || prediction.label()->column().empty()) return std::nullopt;
  const FittedFeed& feed = *prediction.label();
  const auto slot = &feed - model.feeds.data();
  const std::optional<OutcomeKind> kind = KindOfOutcomes(prediction, network.data()[slot].kind);
  const auto has_transcript = [](const Graph::Input& input) { return IsTranscript(*input.spec); };
  if (!kind || std::ranges::any_of(network.graph().node(node).inputs, has_transcript))
    return std::nullopt;
  Outcomes task{*kind, feed.column(0),
                prediction.labels_per_row() == 0 &&
                    (network.graph().GivesProbabilities(node) || network.As<ClassScorer>(node))};
  for (int id = 0; id < std::max({feed.width(), prediction.width(), 2}); ++id)
    task.classes.push_back(prediction.ClassName(id));

  std::vector<int> targets = prediction.targets();
  targets.push_back(network.data()[slot].node);
  const Dataset data = PreprocessorOf(model, targets)->Encode(std::move(table), host);
  Batcher batches(data, /*whole_queries=*/true, BatchSizeForReading(network, data), host);
  for (int index = 0; index < batches.num_batches(); ++index) {
    Phase::Poll();
    const Batch& batch = batches.Get(index);
    std::vector<Outcomes::Row> rows = PredictOutcomes(prediction, task, batch.feed);
    const std::span<const int> places = prediction.FileRows(batch);
    if (std::ssize(rows) != batch.feed[slot].count) return std::nullopt;
    for (int i = 0; i < std::ssize(rows); ++i) {
      Outcomes::Row& row = rows[i];
      row.row = places[i];
      row.label = LabelOfRow(feed, batch.feed[slot], i, task, row.predicted);
      const bool has_name =
          *kind == OutcomeKind::kNumbers ||
          std::max(row.label, row.predicted) < static_cast<float>(task.classes.size());
      if (std::isfinite(row.label) && std::isfinite(row.score) && has_name)
        task.rows.push_back(row);
    }
  }
  return task.rows.empty() ? std::nullopt : std::optional(std::move(task));
}

}  // namespace paddle_mini
