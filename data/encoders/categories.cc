// The columns of categories in a table, as one sparse row with an entry for each.

#include "data/encoders/hashing.h"
#include "data/vocabulary.h"

namespace paddle_mini::categories_encoder {
namespace {

// A missing cell is a category too.
std::string NameOf(const std::string& column, std::string_view cell) {
  return Cat(column, "=", IsMissing(cell) ? "" : cell);
}

void CountIn(const FitCall& call, Tally& tally) {
  if (call.config.buckets() > 0) return;
  call.ForEachCell([&](int col, const TextColumn& column, int row) {
    tally.names.Add(NameOf(call.config.column(col), column[row]));
  });
}

// After the vocabulary comes a row for each column's rare and unseen categories.
void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  CheckVocabularySettings(call);
  fitted.set_form(FittedFeed::SPARSE);
  if (call.config.buckets() > 0) {
    if (call.config.has_min_count())
      Fail(call.where, "hashed categories have no min_count. Remove it, or buckets.");
    return fitted.set_width(call.config.column().empty() ? 1 : call.config.buckets());
  }
  KeepCommon(call, tally.names, fitted);
  fitted.set_width(std::max(fitted.classes_size() + call.config.column_size(), 1));
}

Dataset::Part Encode(const EncodeCall& call) {
  const FittedFeed& fitted = call.fitted;
  const Vocabulary& known = call.known;
  const int columns = fitted.column_size();
  Rows rows{.form = Form::kSparse, .width = fitted.width(), .count = call.table.num_rows};
  if (int64_t{rows.count} * columns >= std::numeric_limits<int>::max())
    Fail(call.table.path,
         ": up to 2^31 cells of categories can be held at once. Set a shuffle_buffer.");
  rows.ids.resize(static_cast<size_t>(rows.count) * columns);
  for (int row = 0; row <= rows.count; ++row) rows.row_starts.push_back(row * columns);
  int64_t others = 0;
  for (int col = 0; col < columns; ++col) {
    const TextColumn& column = call.text(col);
    for (int row = 0; row < rows.count; ++row) {
      const std::string name = NameOf(fitted.column(col), column[row]);
      const int id = fitted.settings().buckets() > 0
                         ? static_cast<int>(HashOf(name, 0) % rows.width)
                         : known.Find(name);
      others += id < 0 ? 1 : 0;
      rows.ids[row * columns + col] = id < 0 ? known.size() + col : id;
    }
  }
  call.table.notes.AddCount(
      call.table.path + ": ", others, "cell",
      " had a category that was rare or unseen in training, and was read as \"other\".");
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::SPARSE &&
         (fitted.settings().buckets() > 0 ||
          fitted.classes_size() + fitted.column_size() <= fitted.width());
}

const RegisterEncoder kCategories(
    {"categories", {"min_count", "buckets"}, {}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::categories_encoder
