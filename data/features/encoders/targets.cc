// Text that spells numbers: targets, relevance and weights.

#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"
#include "data/io/finite_float.h"

namespace paddle_mini::targets_encoder {
namespace {

// Commas part the numbers only where the config asks for several, so 0,5 is never read as two.
std::vector<float> ReadNumbers(const Table& table, const std::string& name, int width,
                               const std::string& consumer) {
  const TextColumn& column = table.Text(name, consumer);
  std::vector<float> values;
  for (int row = 0; row < column.size(); ++row) {
    const std::vector<std::string_view> parts = Split(column[row], ',');
    for (const std::string_view part : parts) {
      const std::optional<float> value = ParseFiniteFloat(Trim(part));
      if (parts.size() != static_cast<size_t>(width) || !value) {
        Fail(table.At(row), "the column ", Quote(name), " is ",
             column[row].empty() ? "missing" : Quote(column[row]), ", but ", consumer, " needs ",
             Count(width, "finite number"), ". ",
             width > 1          ? "Join them by commas, or change the size."
             : parts.size() > 1 ? "Use no thousands marks, and a decimal point or, in csv, "
                                  "--set=decimal_mark=, for a "
                                  "comma; for several targets, give the data layer that size."
                                : "Mend the row, or name another column with --label_column.");
      }
      values.push_back(*value);
    }
  }
  return values;
}

// All columns share one center and scale, so their errors keep their proportions.
void CountIn(const FitCall& call, Tally& tally) {
  if (!IsScaled(call.config)) return;
  if (!IsLabel(call.kind()))
    Fail(call.where, "only targets and features can be scaled. Remove scaling.");
  tally.moments.resize(1);
  for (const float value : ReadNumbers(call.table, call.config.column(0),
                                       std::max(call.DeclaredWidth(), 1), call.Consumer()))
    tally.moments[0].Add(value);
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  fitted.set_width(std::max(call.DeclaredWidth(), 1));
  if (IsScaled(call.config)) tally.moments[0].Fit(call.config.scaling(), 1, fitted);
}

Dataset::Part Encode(const EncodeCall& call) {
  Rows rows{.width = call.fitted.width(), .count = call.table.num_rows};
  rows.values = ReadNumbers(call.table, call.fitted.column(0), rows.width, call.consumer());
  for (float& value : rows.values) value = Scaled(call.fitted, 0, value);
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::DENSE && fitted.column_size() == 1 && ScalesFit(fitted, 1) &&
         fitted.center_size() == fitted.scale_size();
}

const RegisterEncoder kTargets(
    {"targets", {"scaling"}, {"none", "standard", "min_max"}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::targets_encoder
