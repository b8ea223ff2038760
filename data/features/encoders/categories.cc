// The columns of categories in a table, as one sparse row with an entry for each.

#include "data/features/encoders/hashing.h"
#include "data/features/vocabulary.h"

namespace paddle_mini::categories_encoder {
namespace {

// A missing cell is a category too.
std::string NameOf(const std::string& column, std::string_view cell) {
  return Cat(column, "=", IsMissing(cell) ? "" : cell);
}

void CountIn(const FitCall& call, Tally& tally) {
  CheckVocabularySettings(call);
  const int buckets = call.config.buckets();
  if (buckets > 0 && !call.may_drop_buckets) return;
  call.CountRanges(tally, [&](int begin, int end, Tally& own) {
    call.ForEachCell(begin, end, [&](int col, const TextColumn& column, int row) {
      const std::string name = NameOf(call.config.column(col), column[row]);
      buckets > 0 ? void(++own.buckets[BucketOf(HashOf(name, 0), buckets)])
                  : void(own.names.Add(name));
    });
  });
}

// After the vocabulary comes a row for each column's rare and unseen categories.
void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  fitted.set_form(FittedFeed::SPARSE);
  if (call.config.buckets() > 0) {
    if (call.config.has_min_count())
      Fail(call.where, "hashed categories have no min_count. Remove it, or buckets.");
    return FitBuckets(call, tally, call.config.column().empty() ? 1 : call.config.buckets(),
                      fitted);
  }
  KeepCommon(call, tally.names, fitted);
  fitted.set_width(std::max(fitted.classes_size() + call.config.column_size(), 1));
}

Dataset::Part Encode(const EncodeCall& call) {
  const FittedFeed& fitted = call.fitted;
  const int buckets = fitted.settings().buckets() > 0 ? NumBuckets(fitted) : 0;
  const std::vector<const TextColumn*> columns = call.texts();
  const auto add = [&](int begin, int end, Rows& rows) {
    int64_t unknown = 0;
    rows.ids.reserve(rows.count * columns.size());
    for (int row = begin; row < end; ++row) {
      for (int col = 0; col < fitted.column_size(); ++col) {
        const std::string name = NameOf(fitted.column(col), (*columns[col])[row]);
        const int id = buckets > 0 ? call.buckets.Find(BucketOf(HashOf(name, 0), buckets))
                                   : call.known.Find(name);
        unknown += id < 0 || IsSpareRow(fitted, id) ? 1 : 0;
        rows.ids.push_back(id >= 0 ? id : call.known.size() + col);
      }
      rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
    }
    return unknown;
  };
  int64_t unknown = 0;
  Rows rows = call.SparseRows(add, unknown);
  call.table.notes.AddCount(
      call.table.path + ": ", unknown, "cell",
      buckets > 0
          ? " had a category that was unseen in training, and has no trained weights."
          : " had a category that was rare or unseen in training, and was read as \"other\".");
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::SPARSE &&
         fitted.classes_size() + (fitted.settings().buckets() > 0 ? 1 : fitted.column_size()) <=
             fitted.width();
}

const RegisterEncoder kCategories(
    {"categories", {"min_count", "buckets"}, {}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::categories_encoder
