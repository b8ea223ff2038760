// The columns of categories in a table, as one sparse row with an entry for each, and
// for each item of a list.

#include "data/features/encoders/hashing.h"
#include "data/features/vocabulary.h"
#include "data/io/cell_text.h"

namespace paddle_mini::categories_encoder {
namespace {

constexpr int kSeenHashes = 1 << 22;

bool IsUntypedGap(std::string_view cell) {
  constexpr std::string_view kSpellings[] = {"", "?", "na", "n/a", "#n/a", "nan", "null"};
  return std::ranges::any_of(kSpellings, [&](auto spelling) { return SameName(cell, spelling); });
}

// A missing value is a category too.
std::string NameOf(const FeedColumns& call, int column, std::string_view cell) {
  if (call.schema.untyped()) return Cat(call.names[column], "=", IsUntypedGap(cell) ? "" : cell);
  return Cat(call.names[column], "=",
             IsMissing(cell)                ? ""
             : call.type(column).by_value() ? NameByValue(cell)
                                            : IdByValue(Trim(cell)));
}

// From other bits than those that pick the bucket.
int SeenHashOf(uint64_t hash) { return BucketOf(hash >> 40, kSeenHashes); }

void CountIn(const FitCall& call, Tally& tally) {
  CheckVocabularySettings(call);
  const int buckets = call.config.buckets();
  call.CountNames([&](int column, std::string_view cell, int64_t rows) {
    const std::string name = NameOf(call, column, cell);
    if (buckets == 0) return void(tally.names.Add(name, rows));
    const uint64_t hash = HashOf(name, 0);
    tally.hashes[SeenHashOf(hash)] += rows;
    if (call.may_drop_buckets) tally.buckets[BucketOf(hash, buckets)] += rows;
  });
}

// After the vocabulary comes a row for each column's rare and unseen categories.
void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  fitted.set_form(FittedFeed::SPARSE);
  if (call.config.buckets() > 0) {
    if (call.config.has_min_count())
      Fail(call.where, "hashed categories have no min_count. Remove it, or buckets.");
    const std::vector<int> seen = tally.hashes.Buckets();
    fitted.mutable_seen_hashes()->Assign(seen.begin(), seen.end());
    return FitBuckets(call, tally, call.config.column().empty() ? 1 : call.config.buckets(),
                      fitted);
  }
  KeepCommon(call, tally.names, fitted);
  fitted.set_width(std::max(fitted.classes_size() + call.config.column_size(), 1));
}

// The rows of a column's names, and last that of an empty list.
struct ColumnIds {
  std::vector<int> ids;
  int64_t unseen = 0;  // Cells.
};

ColumnIds IdsOf(const EncodeCall& call, int column, const NameColumn& cells) {
  const FittedFeed& fitted = call.fitted;
  const auto& seen = fitted.seen_hashes();
  std::vector<int> uses = cells.CountUses();
  uses.push_back(0);
  for (int row = 0; cells.has_lists() && row < cells.size(); ++row)
    uses.back() += cells[row].empty() ? 1 : 0;
  ColumnIds found{std::vector<int>(uses.size())};
  for (int code = 0; code < std::ssize(uses); ++code) {
    if (uses[code] == 0) continue;
    const std::string name =
        NameOf(call, column, code < cells.names->size() ? cells.name(code) : "");
    int& id = found.ids[code];
    bool is_new = false;
    if (fitted.settings().buckets() > 0) {
      const uint64_t hash = HashOf(name, 0);
      id = call.buckets.Find(BucketOf(hash, NumBuckets(fitted)));
      is_new = IsSpareRow(fitted, id) ||
               (!seen.empty() && !std::binary_search(seen.begin(), seen.end(), SeenHashOf(hash)));
    } else {
      id = call.known.Find(name);
      is_new = id < 0;
      if (is_new) id = call.known.size() + column;
    }
    found.unseen += is_new ? uses[code] : 0;
  }
  return found;
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const std::vector<MaybeBorrowed<NameColumn>> columns = call.Names();
  std::vector<ColumnIds> found(call.size());
  call.ForEachColumn([&](int column) { found[column] = IdsOf(call, column, *columns[column]); });
  size_t entries = 0;
  for (int column = 0; column < call.size(); ++column) {
    entries += columns[column]->codes.size();
    call.Surprise(
        column, found[column].unseen, "cell",
        call.fitted.settings().buckets() > 0
            ? " had a category that was unseen in training, and has no trained weights."
            : " had a category that was rare or unseen in training, and was read as \"other\".");
  }
  RequireFewEnoughValues(entries, call.table.path);
  Rows& rows = part.rows;
  rows.ids.reserve(entries);
  for (; rows.count < call.table.num_rows; ++rows.count) {
    for (int column = 0; column < call.size(); ++column) {
      const std::span<const int> codes = (*columns[column])[rows.count];
      for (const int code : codes) rows.ids.push_back(found[column].ids[code]);
      if (codes.empty()) rows.ids.push_back(found[column].ids.back());
    }
    rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::SPARSE &&
         fitted.classes_size() + (fitted.settings().buckets() > 0 ? 1 : fitted.column_size()) <=
             fitted.width();
}

const RegisterEncoder kCategories({.type = "categories",
                                   .reads = EncoderSpec::Reads::kNames,
                                   .settings = {"min_count", "buckets"},
                                   .takes_the_rest = true,
                                   .count = CountIn,
                                   .fit = Fit,
                                   .encode = Encode,
                                   .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::categories_encoder
