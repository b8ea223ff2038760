#include "data/io/stream.h"

#include <algorithm>
#include <array>

#include "data/io/query_watch.h"
#include "data/typed_columns.h"
#include "math/random.h"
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
      host_(&host) {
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
}

Stream Stream::Only(Part part, uint64_t seed) const {
  Stream stream = *this;
  stream.part_ = part;
  stream.key_ = SubKey(seed, "split");
  stream.survey_.reset();
  return stream;
}

Table Stream::Select(Pieces::Piece piece) const {
  Table& table = piece.table;
  table.AddColumnsOf(first_row_);
  first_row_.RequireSameColumns(table);
  if (part_ == Part::kAll) return std::move(piece.table);
  const DataConfig& config = files_.config();
  const MaybeBorrowed<TextColumn> groups =
      config.has_split_by() ? ColumnRef{table, config.split_by(), "the split"}.Text() : nullptr;
  std::vector<int> rows;
  for (int row = 0; row < table.num_rows; ++row) {
    const int64_t sample =
        piece.samples_before + (table.queries.empty() ? row : table.queries[row]);
    Random random(groups ? SubKey(key_, (*groups)[row]) : SubKey(SubKey(key_, piece.file), sample));
    if ((random.Uniform() < config.valid_share()) == (part_ == Part::kHeldOut)) rows.push_back(row);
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
    if (table.num_rows > 0) visit(std::move(table));
  }
  if (survey_) return;
  survey_ = {MergeValues(readers(), whole), MergeValues(readers(), cuts),
             GatherValues(readers(), part), MergeValues(readers(), pieces.notes())};
  int64_t rows = 0;
  for (const Census& census : survey_->parts) rows += census.rows;
  if (part_ != Part::kAll && (rows == 0 || rows == survey_->whole.rows)) {
    Fail(name(), ": valid_share drew all of its ", Count(survey_->whole.rows, "row"),
         " for one side. Give --valid_data, or --set=valid_share=0.");
  }
}

const Stream::Survey& Stream::survey() {
  if (!survey_) Scan([](const Table& /*piece*/) {});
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
