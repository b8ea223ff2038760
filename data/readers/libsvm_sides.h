#pragma once

#include "data/reader.h"

namespace paddle_mini {

// LightGBM's files beside a libsvm one: x.train.query has each query's number of rows, and
// x.train.weight a weight for each row or each query. They are read in step with it.
class LibsvmSides {
 public:
  explicit LibsvmSides(const ReadCall& call);

  bool exist() const { return !sizes_path_.empty() || weights_; }

  // For a file with no qids: whether the next row starts a query. Nothing if it has none.
  std::optional<bool> StartsQuery();
  void TakeRow() { --left_in_query_; }

  // Adds the column "weight" to a piece, if there is such a file.
  void AddWeights(Table& piece, bool is_last);

 private:
  std::optional<int> NextSize();
  std::optional<std::string_view> NextWeight();
  void OpenSizes();

  const ReadCall& call_;
  std::string sizes_path_;
  std::string weights_path_;
  std::optional<InputFile> sizes_;
  std::optional<InputFile> weights_;
  int64_t num_rows_ = 0;
  int64_t num_weights_ = 0;
  int left_in_query_ = 0;
  int query_size_ = 0;
};

}  // namespace paddle_mini
