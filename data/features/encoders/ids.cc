// A column of names, such as users or items, as one id a row. Any text is a name.

#include "data/features/encoders/hashing.h"

namespace paddle_mini::ids_encoder {
namespace {

void CountIn(const FitCall& call, Tally& tally) {
  call.ForEachCell([&](int /*col*/, const TextColumn& column, int row) {
    if (!column[row].empty()) tally.names.Add(column[row]);
  });
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  CheckVocabularySettings(call);
  KeepCommon(call, tally.names, fitted);
  if (fitted.classes().empty())
    Fail(call.where, "no id comes min_count times in ", call.table.path,
         ". Lower it, or check the column.");
  fitted.set_form(FittedFeed::IDS);
  fitted.set_width(fitted.classes_size());
}

Dataset::Part Encode(const EncodeCall& call) {
  const TextColumn& column = call.text();
  Rows rows{.form = Form::kIds, .width = call.fitted.width(), .count = column.size()};
  for (int row = 0; row < column.size(); ++row) rows.ids.push_back(call.known.Find(column[row]));
  if (const auto unknown = std::ranges::count(rows.ids, Rows::kUnknownId); unknown > 0) {
    call.table.notes.AddCount(
        call.table.path + ": in ", unknown, "row",
        Cat(" the ", Quote(call.fitted.column(0)), " was rare or unseen in training, so it is ",
            FateOfUnknown(call)));
    std::ranges::replace(rows.ids, Rows::kUnknownId, UnknownWordId(call));
  }
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::IDS && fitted.column_size() == 1 &&
         fitted.classes_size() <= fitted.width();
}

const RegisterEncoder kIds(
    {"ids", {"min_count", "vocabulary_file", "unknown_word"}, {}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::ids_encoder
