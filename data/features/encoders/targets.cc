// Numbers for a cost: targets, relevance and weights.

#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::targets_encoder {
namespace {

// Calls visit(row, value) for each value, in order. It is NaN where a row lacks this task's label.
// Commas separate numbers only where the config asks for several, so 0,5 is never read as two.
void ForEachValue(const FeedColumns& call, int width, const auto& visit) {
  const std::string advice =
      call.type().role() == ColumnSchema::WEIGHT
          ? "Give each row a weight of 0 or more."
          : Cat(width > 1
                    ? "Separate them with commas, or change the size."
                    : "Fix the row, or name another column with --label_column. Use no thousands "
                      "separators, and a decimal point or, in csv, --set=decimal_mark=, for a "
                      "comma. For several targets, give the data layer that size.",
                call.table.user_named || call.table.advice.empty() ? "" : " ",
                call.table.user_named ? "" : call.table.advice);
  const NumberColumn values =
      call.column().Numbers(call.type(), width > 1 || call.type().width() > 0 ? width : 0, advice);
  const bool may_lack = MayLackLabel(call.schema, call.names[0]);
  for (int row = 0; row < values.count; ++row) {
    for (int col = 0; col < width; ++col) {
      const double value = values(row, col);
      if (!FitsFloat(value) && !(may_lack && std::isnan(value) && std::isnan(values(row)))) {
        const bool lacks_label = std::isnan(value) && width == 1 && call.table.user_named &&
                                 call.type().role() == ColumnSchema::LABEL;
        call.column().Reject(
            row, Count(width, "finite number"),
            lacks_label ? "Fill it in, remove the row, or name another column with --label_column."
                        : advice);
      }
      visit(row, value);
    }
  }
}

int WidthOf(const FitCall& call) {
  return call.DeclaredWidth() > 0 ? call.DeclaredWidth() : std::max(call.type().width(), 1);
}

bool IsScaledTarget(const FitCall& call) {
  if (IsScaled(call.config) && !IsLabel(call.kind()))
    Fail(call.where, "only targets and features can be scaled. Remove scaling.");
  return IsScaled(call.config);
}

// A query's weight is the mean of its rows' weights.
void CountWeights(const FitCall& call, Moments& moments) {
  const std::vector<int>& queries = call.table.queries;
  const bool by_query = call.graph.takes_sequences() && !queries.empty();
  std::vector<Moments> samples(by_query ? call.table.NumSamples() : 0);
  ForEachValue(call, WidthOf(call), [&](int row, double value) {
    (by_query ? samples[queries[row]] : moments).Add(value);
  });
  for (const Moments& sample : samples) moments.Add(sample.mean());
}

// There are moments for each column, and counts[0] is of the labels that differ from their query's
// first.
void CountIn(const FitCall& call, Tally& tally) {
  const int width = WidthOf(call);
  RequireRoom(1.0 * width * sizeof(Moments), call.where + "reading its targets",
              "Use a smaller size.");
  tally.moments.resize(width);
  tally.samples.resize(1);
  tally.counts.resize(1);
  if (!IsScaledTarget(call) && call.kind() == InputKind::kWeight)
    return CountWeights(call, tally.moments[0]);
  const std::vector<int>& queries = call.table.queries;
  std::vector<double> firsts(queries.empty() ? 0 : call.table.NumSamples(), NAN);
  const bool is_robust = call.config.scaling() == "robust";
  int64_t place = 0;
  ForEachValue(call, width, [&](int row, double value) {
    Moments& moments = tally.moments[place++ % width];
    if (std::isnan(value)) return;
    moments.Add(value, call.Weight(row));
    if (is_robust) tally.samples[0].Add(value, call.Repeats(row));
    if (queries.empty()) return;
    double& first = firsts[queries[row]];
    if (std::isnan(first)) first = value;
    tally.counts[0] += value != first ? 1 : 0;
  });
}

// Those of the values that are within ten times the range of the middle 80%. Where that range is 0,
// as when most values are 0, the middle 98% stand in.
Moments WithoutOutliers(const Moments& all, const ValueSample& sample) {
  constexpr double kRanges = 10;
  const std::vector<double> percentiles = sample.Quantiles(100);
  for (const int tail : {10, 1}) {
    if (percentiles.empty() || percentiles[tail] == percentiles[100 - tail]) continue;
    const double margin = kRanges * (percentiles[100 - tail] - percentiles[tail]);
    const double lowest = percentiles[tail] - margin, highest = percentiles[100 - tail] + margin;
    return all.lowest() >= lowest && all.highest() <= highest
               ? all
               : sample.MomentsWithin(lowest, highest);
  }
  return all;
}

// All columns share one center and scale, so their errors keep their proportions.
Scaling ScalingOfTargets(const FitCall& call, const Tally& tally) {
  Moments all;
  for (const Moments& column : tally.moments) all.Merge(column);
  if (call.config.scaling() == "robust")
    return WithoutOutliers(all, tally.samples[0]).Fit("standard", 1);
  NoteOutlier(all, Cat(call.table.path, ": the target ", Quote(call.names[0])),
              "remove its rows; if not, use the scaling \"robust\" with huber_regression.",
              call.notes);
  return all.Fit(call.config.scaling(), 1);
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  fitted.set_width(WidthOf(call));
  if (IsScaled(call.config)) AddScaling(ScalingOfTargets(call, tally), /*centers=*/true, fitted);
  if (call.kind() == InputKind::kWeight) fitted.set_mean_weight(tally.moments[0].mean());
  const auto is_constant = [](const Moments& column) {
    return column.lowest() == column.highest();
  };
  const bool ranks = call.kind() == InputKind::kRelevance && !call.table.queries.empty();
  if (IsLabel(call.kind()) &&
      (ranks ? tally.counts[0] == 0 : std::ranges::all_of(tally.moments, is_constant)))
    fitted.set_is_constant(true);
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  Rows& rows = part.rows;
  rows.count = call.table.num_rows;
  // A weight that is multiplied by another has no rule of a cost to check it.
  const bool is_factor = call.slot.kind == InputKind::kWeight && call.slot.is_model_input;
  ForEachValue(call, rows.width, [&](int row, double value) {
    if (is_factor && value < 0) call.column().Reject(row, "a weight of 0 or more", "Fix the row.");
    if (std::isnan(value)) MarkMissing(row, rows);
    rows.values.push_back(std::isnan(value) ? 0 : Scaled(call.fitted, 0, value));
  });
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::DENSE && fitted.column_size() == 1 && ScalesFit(fitted, 1) &&
         fitted.center_size() == fitted.scale_size();
}

const RegisterEncoder kTargets({.type = "targets",
                                .reads = EncoderSpec::Reads::kNumbers,
                                .settings = {"scaling"},
                                .scalings = {"none", "standard", "robust", "min_max"},
                                .count = CountIn,
                                .fit = Fit,
                                .encode = Encode,
                                .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::targets_encoder
