// A column of names, such as users or items, as one id a row. Any text is a name.

#include "data/features/encoders/hashing.h"

namespace paddle_mini::ids_encoder {
namespace {

void CountIn(const FitCall& call, Tally& tally) {
  call.CountNames([&](int column, std::string_view name, int64_t rows) {
    if (call.type(column).type() == ColumnSchema::LIST)
      Fail(call.where, "the column ", Quote(call.names[column]),
           " has lists, but this encoder takes one id per row. Use \"categories\" or \"tokens\".");
    if (!name.empty()) tally.names.Add(KeyOfName(name, call.type(column)), rows);
  });
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  CheckVocabularySettings(call);
  KeepCommon(call, tally.names, fitted);
  if (fitted.classes().empty())
    Fail(call.where, "no id occurs min_count times in ", call.table.path,
         ". Lower it, or check the column.");
  fitted.set_form(FittedFeed::IDS);
  fitted.set_width(fitted.classes_size());
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const MaybeBorrowed<NameColumn> names = call.column().Names();
  std::vector<int> ids = names->CountUses();
  int64_t unknown = 0;
  for (int code = 0; code < std::ssize(ids); ++code) {
    const int uses = ids[code];
    if (uses == 0) continue;
    // Names from a vocabulary_file are not normalised.
    ids[code] = call.known.Find(names->name(code));
    if (ids[code] < 0) ids[code] = call.known.Find(KeyOfName(names->name(code), call.type()));
    if (ids[code] >= 0) continue;
    ids[code] = UnknownWordId(call);
    unknown += uses;
  }
  part.rows.count = names->size();
  for (const int code : names->codes) part.rows.ids.push_back(ids[code]);
  if (call.type().role() == ColumnSchema::POSITION) return;  // No prediction depends on it.
  call.data.num_surprises += unknown;
  if (unknown == 0 || !call.data.takes_notes) return;
  call.data.notes.AddCount(call.table.path + ": in ", unknown, "row",
                           Cat(" the ", Quote(call.names[0]),
                               " was rare or unseen in training, so it is ", FateOfUnknown(call)));
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::IDS && fitted.column_size() == 1 &&
         fitted.classes_size() <= fitted.width();
}

const RegisterEncoder kIds({.type = "ids",
                            .reads = EncoderSpec::Reads::kNames,
                            .settings = {"min_count", "vocabulary_file", "unknown_word"},
                            .shares_vocabulary = true,
                            .count = CountIn,
                            .fit = Fit,
                            .encode = Encode,
                            .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::ids_encoder
