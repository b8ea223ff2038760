#pragma once

#include <functional>

#include "data/reader.h"

// LightGBM's files beside a data file: x.train.query has each query's number of rows, and
// x.train.weight a weight for each row or each query.

namespace paddle_mini {

// The text columns that they add to a table. Each file's queries are numbered from 1.
constexpr char kQueryFileColumn[] = ".query";
constexpr char kWeightFileColumn[] = ".weight";

// Whether it is named as one, compressed or not.
bool IsSideFile(std::string_view path);

// The file of that suffix beside `path`; either may be compressed. It is empty if there is none.
std::string FileBeside(const std::string& path, std::string_view suffix);

// What `open` gives, with those columns if there are such files. It is then called twice, as the
// rows are counted first. Only a table takes a file of queries; its piece may end inside a query,
// and has no `queries`.
std::unique_ptr<TableReader> WithSideFiles(
    const ReadCall& call, const std::function<std::unique_ptr<TableReader>()>& open,
    bool is_table = true);

// The same for a file that was read whole.
void AddWeightsBeside(const ReadCall& call, Table& table);

// Reads them in step with the data.
class SideFiles {
 public:
  // `count_rows` is called only if there is such a file.
  SideFiles(const ReadCall& call, const std::function<int64_t()>& count_rows,
            bool reads_queries = true);

  bool exist() const { return !sizes_path_.empty() || has_weights(); }
  bool has_weights() const { return !weights_path_.empty(); }
  const std::string& weights_path() const { return weights_path_; }

  // Whether the next row starts a query. Nothing if there is no file of queries.
  std::optional<bool> StartsQuery();
  void TakeRow() { --left_in_query_; }

  // Those of the next `rows`. `queries` numbers their queries from 0, with -1 for one that began in
  // the rows before, or is empty.
  TextColumn TakeWeights(int rows, std::span<const int> queries);

 private:
  std::optional<int> NextSize();
  std::optional<std::string_view> NextWeight();
  void OpenSizes();

  std::string path_;
  std::string encoding_;
  std::string sizes_path_;
  std::string weights_path_;
  std::unique_ptr<InputFile> sizes_;
  std::unique_ptr<InputFile> weights_;
  int64_t num_rows_ = 0;
  int64_t num_weights_ = 0;
  int64_t rows_weighed_ = 0;
  std::string last_weight_;
  int left_in_query_ = 0;
  int query_size_ = 0;
};

}  // namespace paddle_mini
