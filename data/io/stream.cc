#include "data/io/stream.h"

#include <algorithm>
#include <array>

#include "data/io/query_watch.h"
#include "data/typed_columns.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

FileShare::FileShare(const DataFiles& all, Ranks& ranks)
    : files(all.All()), readers(all.size() < ranks.all.count ? &Ranks::Alone() : &ranks) {
  const auto [index, count] = readers->all;
  std::vector<double> before = {0};
  for (const int file : files)
    before.push_back(before.back() + static_cast<double>(all.BytesOf(file)));
  int begin = 0, end = 0;
  for (int rank = 0; rank <= index; ++rank) {
    const double ideal = before.back() * (rank + 1) / count;
    const int last = all.size() - (count - 1 - rank);
    for (begin = end++;
         end < last && (rank + 1 == count || before[end] + before[end + 1] < 2 * ideal);)
      ++end;
  }
  files = {files.begin() + begin, files.begin() + end};
}

Stream::Stream(DataFiles files, const Table& head, FileShare share, bool whole_queries,
               const CpuDevice& host)
    : files_(std::move(files)),
      first_row_(head.Take(std::array{0})),
      share_(std::move(share)),
      whole_queries_(whole_queries),
      host_(&host),
      stamp_(files_.StampOf(share_.files)) {
  if (!first_row_.has_optional_columns) return;
  // Any later row may bring another column.
  for (Pieces pieces(files_, share_.files, host); const auto piece = pieces.Next();)
    first_row_.AddColumnsOf(piece->table);
  for (const Table& other :
       GatherValues(readers(), std::exchange(first_row_, head.Take(std::array{0}))))
    first_row_.AddColumnsOf(other);
}

void Stream::GroupBy(const std::string& column) {
  files_.GroupBy(column);
  GroupRows(column, first_row_);
  survey_.reset();
  own_hash_.reset();
}

void Stream::Weigh(const Weighing& weighing) {
  files_.Weigh(weighing);
  survey_.reset();
  own_hash_.reset();
}

Table Stream::Head() const {
  Table head = files_.Head();
  head.AddColumnsOf(first_row_);
  return head;
}

// Only a file that was touched is read again, so this is nearly always free.
void Stream::RequireUnchanged() const {
  const uint64_t stamp = files_.StampOf(share_.files);
  if (stamp == stamp_) return;
  Census now;
  for (Pieces pieces(files_, share_.files); auto piece = pieces.Next();) {
    piece->table.AddColumnsOf(first_row_);
    now.Merge(Census::Of(piece->table, CallerOnly()));
  }
  if (now.hash != own_hash_) RejectChanged();
  stamp_ = stamp;
}

void Stream::RejectChanged() const {
  Fail(name(), ": it has changed since this run began. Restore it, and continue with --resume.");
}

Stream Stream::Only(Part part, uint64_t seed, std::unordered_set<uint64_t> kept) const {
  Stream stream = *this;
  stream.part_ = part;
  stream.seed_ = seed;
  stream.kept_ = std::move(kept);
  stream.survey_.reset();
  return stream;
}

Stream::Draws Stream::DrawsOf(const Pieces::Piece& piece, uint64_t seed) const {
  const Table& table = piece.table;
  const DataConfig& config = files_.config();
  const uint64_t key = SubKey(seed, "split");
  const MaybeBorrowed<TextColumn> groups =
      config.has_split_by() ? ColumnRef{table, config.split_by(), "the split"}.Text() : nullptr;
  Draws draws(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row) {
    const int64_t sample =
        piece.samples_before + (table.queries.empty() ? row : table.queries[row]);
    const uint64_t group =
        groups ? SubKey(key, (*groups)[row]) : SubKey(SubKey(key, piece.file), sample);
    if (Random(group).Uniform() < config.valid_share() && !kept_.contains(group))
      draws[row] = group;
  }
  return draws;
}

void Stream::ScanDraws(uint64_t seed,
                       const std::function<void(const Table&, const Draws&)>& visit) const {
  for (Pieces pieces(files_, share_.files, *host_); auto piece = pieces.Next();) {
    piece->table.AddColumnsOf(first_row_);
    visit(piece->table, DrawsOf(*piece, seed));
  }
}

Table Stream::Select(Pieces::Piece piece) const {
  Table& table = piece.table;
  table.AddColumnsOf(first_row_);
  first_row_.RequireSameColumns(table);
  if (part_ == Part::kAll) return std::move(piece.table);
  const Draws draws = DrawsOf(piece, seed_);
  std::vector<int> rows;
  for (int row = 0; row < table.num_rows; ++row) {
    if (draws[row].has_value() == (part_ == Part::kHeldOut)) rows.push_back(row);
  }
  return table.Take(rows);
}

void Stream::Scan(const std::function<void(Table)>& visit) {
  Pieces pieces(files_, share_.files, *host_);
  Census whole, cuts, part;
  QueryWatch watch;
  while (std::optional<Pieces::Piece> piece = pieces.Next()) {
    if (!survey_) {
      piece->table.AddColumnsOf(first_row_);
      whole.Merge(Census::Of(piece->table, *host_));
      cuts.hash += SubKey(0, piece->file) * piece->table.num_rows;
      if (piece->samples_before == 0 && !SpansFiles(piece->table.query_column)) watch = {};
      if (whole_queries_) watch.Add(piece->table);
    }
    Table table = Select(std::move(*piece));
    part.Merge({table.num_rows, table.NumSamples()});
    const Phase::Detail detail;
    if (table.num_rows > 0) visit(std::move(table));
  }
  if (!survey_ && !own_hash_) own_hash_ = whole.hash;
  RequireUnchanged();
  if (survey_) return;
  survey_ = {MergeValues(readers(), whole), MergeValues(readers(), cuts),
             GatherValues(readers(), part), MergeValues(readers(), pieces.notes())};
  int64_t rows = 0;
  for (const Census& census : survey_->parts) rows += census.rows;
  if (part_ != Part::kAll && (rows == 0 || rows == survey_->whole.rows)) {
    Fail(name(), ": valid_share put all of its ", Count(survey_->whole.rows, "row"),
         " on one side of the split. Give --valid_data, or --set=valid_share=0.");
  }
}

const Stream::Survey& Stream::survey() {
  if (survey_) return *survey_;
  const Phase phase("counting the rows of " + name());
  Scan([](const Table& /*piece*/) {});
  return *survey_;
}

Pieces Stream::Shuffled(uint64_t key) const {
  constexpr size_t kFilesAtOnce = 16;
  std::vector<int> order = share_.files;
  Random(key).Shuffle(std::span(order));
  return {files_, order, CallerOnly(), kFilesAtOnce};
}

std::optional<Table> Stream::Next(Pieces& pieces) const {
  while (std::optional<Pieces::Piece> piece = pieces.Next()) {
    if (Table table = Select(std::move(*piece)); table.num_rows > 0) return table;
  }
  return std::nullopt;
}

}  // namespace paddle_mini
