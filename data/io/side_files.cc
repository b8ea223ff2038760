#include "data/io/side_files.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace paddle_mini {
namespace {

std::optional<std::string_view> NextEntry(InputFile& file) {
  file.StartPiece();
  while (const auto line = file.NextLine()) {
    if (!Trim(*line).empty()) return Trim(*line);
  }
  return std::nullopt;
}

class ReaderWithSides final : public TableReader {
 public:
  ReaderWithSides(std::unique_ptr<TableReader> reader, SideFiles sides)
      : reader_(std::move(reader)), sides_(std::move(sides)) {}

  Table Read(size_t bytes) override {
    Table piece = reader_->Read(bytes);
    if (piece.num_rows == 0) return piece;
    const int64_t earlier = query_;
    TextColumn numbers;
    std::vector<int> queries;
    for (int row = 0; row < piece.num_rows; ++row) {
      const std::optional<bool> starts = sides_.StartsQuery();
      if (!starts) break;
      sides_.TakeRow();
      query_ += *starts ? 1 : 0;
      numbers.Add(Cat(query_));
      queries.push_back(static_cast<int>(query_ - earlier - 1));
    }
    if (!queries.empty()) piece.Add(kQueryFileColumn, std::move(numbers));
    if (sides_.has_weights())
      piece.Add(kWeightFileColumn,
                sides_.TakeWeights(piece.num_rows,
                                   queries.empty() && !piece.user_named ? piece.queries : queries));
    return piece;
  }

  size_t piece_bytes() const override { return reader_->piece_bytes(); }

 private:
  std::unique_ptr<TableReader> reader_;
  SideFiles sides_;
  int64_t query_ = 0;  // Of the row last read.
};

}  // namespace

std::string FileBeside(const std::string& path, std::string_view suffix) {
  if (std::error_code ignored; std::filesystem::exists(Cat(path, suffix), ignored))
    return Cat(path, suffix);
  return FindPlainOrCompressed(Cat(WithoutCompressionSuffix(path), suffix));
}

bool IsSideFile(std::string_view path) {
  path = WithoutCompressionSuffix(path);
  return path.ends_with(".query") || path.ends_with(".weight");
}

std::unique_ptr<TableReader> WithSideFiles(
    const ReadCall& call, const std::function<std::unique_ptr<TableReader>()>& open,
    bool is_table) {
  SideFiles sides(
      call,
      [&] {
        constexpr size_t kBytesAtOnce = 1 << 20;
        const std::unique_ptr<TableReader> reader = open();
        int64_t total = 0;
        while (const int rows = reader->Read(kBytesAtOnce).num_rows) total += rows;
        return total;
      },
      is_table);
  if (!sides.exist()) return open();
  return std::make_unique<ReaderWithSides>(open(), std::move(sides));
}

void AddWeightsBeside(const ReadCall& call, Table& table) {
  const ReadCall own{table.path, call.config};
  SideFiles sides(
      own, [&] { return table.num_rows; }, /*reads_queries=*/false);
  if (sides.has_weights() && table.num_rows > 0)
    table.Add(kWeightFileColumn, sides.TakeWeights(table.num_rows, table.queries));
}

// Counting first tells which kind of weights these are, and finds a mismatch before any row is
// used.
SideFiles::SideFiles(const ReadCall& call, const std::function<int64_t()>& count_rows,
                     bool reads_queries)
    : path_(call.path),
      encoding_(call.config.encoding()),
      sizes_path_(reads_queries ? FileBeside(path_, ".query") : ""),
      weights_path_(FileBeside(path_, ".weight")) {
  if (!exist()) return;
  if (std::error_code ignored;
      path_ == kStandardInput || std::filesystem::is_fifo(path_, ignored)) {
    Fail(path_, ": a pipe cannot be read with ", has_weights() ? weights_path_ : sizes_path_,
         ", as its rows have to be counted first. Save it as a file.");
  }
  num_rows_ = count_rows();
  if (!has_weights()) return;
  weights_ = std::make_unique<InputFile>(weights_path_, encoding_);
  while (NextWeight()) ++num_weights_;
  weights_ = std::make_unique<InputFile>(weights_path_, encoding_);
}

std::optional<int> SideFiles::NextSize() {
  while (const auto entry = NextEntry(*sizes_)) {
    const int size = Parse<int>(*entry).value_or(-1);
    if (size < 0)
      Fail(sizes_->Here(), "found ", Quote(*entry), ", but needs the number of rows in one query.");
    if (size > 0) return size;
  }
  return std::nullopt;
}

std::optional<std::string_view> SideFiles::NextWeight() {
  const auto weight = NextEntry(*weights_);
  if (const float value = Parse<float>(weight.value_or("0")).value_or(NAN);
      !std::isfinite(value) || value < 0) {
    Fail(weights_->Here(), "found ", Quote(*weight),
         ", but needs one row's weight, a number of 0 or more.");
  }
  return weight;
}

void SideFiles::OpenSizes() {
  sizes_ = std::make_unique<InputFile>(sizes_path_, encoding_);
  int64_t total = 0;
  while (const std::optional<int> size = NextSize()) total += *size;
  if (total != num_rows_) {
    Fail(sizes_path_, ": its query sizes add up to ", total, ", but ", path_, " has ",
         Count(num_rows_, "row"), ". Check that the two files belong together.");
  }
  sizes_ = std::make_unique<InputFile>(sizes_path_, encoding_);
}

std::optional<bool> SideFiles::StartsQuery() {
  if (sizes_path_.empty()) return std::nullopt;
  if (!sizes_) OpenSizes();
  if (left_in_query_ == 0) left_in_query_ = query_size_ = NextSize().value_or(1);
  return left_in_query_ == query_size_;
}

TextColumn SideFiles::TakeWeights(int rows, std::span<const int> queries) {
  const bool by_query = num_weights_ != num_rows_;
  const int count = by_query && !queries.empty() ? std::ranges::max(queries) + 1 : rows;
  rows_weighed_ += rows;
  TextColumn weights;
  while (weights.size() < count) {
    const auto weight = NextWeight();
    if (!weight) break;
    weights.Add(*weight);
  }
  if (weights.size() < count || (rows_weighed_ == num_rows_ && NextWeight()) ||
      (by_query && rows > 0 && queries.empty())) {
    Fail(weights_path_, ": it has ", Count(num_weights_, "weight"), ", but ", path_, " has ",
         Count(num_rows_, "row"), ". Give each row one, or each query.");
  }
  if (!by_query) return weights;
  TextColumn of_rows;
  for (const int query : queries) of_rows.Add(query < 0 ? last_weight_ : weights[query]);
  if (count > 0) last_weight_ = weights[count - 1];
  return of_rows;
}

}  // namespace paddle_mini
