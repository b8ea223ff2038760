// Numbers for a cost: targets, relevance and weights.

#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"

namespace paddle_mini::targets_encoder {
namespace {

// Calls visit(row, value) for each value, in order. It is NaN where a row lacks this task's label.
// Commas separate numbers only where the config asks for several, so 0,5 is never read as two.
void ForEachValue(const FeedColumns& call, int width, const auto& visit) {
  const std::string advice =
      Cat(width > 1 ? "Join them by commas, or change the size."
                    : "Mend the row, or name another column with --label_column. Use no thousands "
                      "marks, and a "
                      "decimal point or, in csv, --set=decimal_mark=, for a comma. For several "
                      "targets, give the data layer that size.",
          call.table.user_named || call.table.advice.empty() ? "" : " ",
          call.table.user_named ? "" : call.table.advice);
  const NumberColumn values =
      call.column().Numbers(call.type(), width > 1 || call.type().width() > 0 ? width : 0, advice);
  const bool may_lack = MayLackLabel(call.schema, call.names[0]);
  for (int row = 0; row < values.count; ++row) {
    for (int col = 0; col < width; ++col) {
      const double value = values(row, col);
      if (!FitsFloat(value) && !(may_lack && std::isnan(value) && std::isnan(values(row))))
        call.column().Reject(row, Count(width, "finite number"), advice);
      visit(row, value);
    }
  }
}

int WidthOf(const FitCall& call) {
  return call.DeclaredWidth() > 0 ? call.DeclaredWidth() : std::max(call.type().width(), 1);
}

// All columns share one center and scale, so their errors keep their proportions.
void CountIn(const FitCall& call, Tally& tally) {
  if (!IsScaled(call.config)) return;
  if (!IsLabel(call.kind()))
    Fail(call.where, "only targets and features can be scaled. Remove scaling.");
  tally.moments.resize(1);
  ForEachValue(call, WidthOf(call), [&](int /*row*/, double value) {
    if (!std::isnan(value)) tally.moments[0].Add(value);
  });
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  fitted.set_width(WidthOf(call));
  if (IsScaled(call.config))
    AddScaling(tally.moments[0].Fit(call.config.scaling(), 1), /*centers=*/true, fitted);
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  Rows& rows = part.rows;
  rows.count = call.table.num_rows;
  ForEachValue(call, rows.width, [&](int row, double value) {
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
                                .scalings = {"none", "standard", "min_max"},
                                .count = CountIn,
                                .fit = Fit,
                                .encode = Encode,
                                .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::targets_encoder
