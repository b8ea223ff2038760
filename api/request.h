#pragma once

#include "api/include/paddle_mini/predictor.h"
#include "data/features/feeds.h"

namespace paddle_mini {

// A caller's inputs, checked, and each under the name of its column. It borrows them.
class Request {
 public:
  // Rows that have the same text in this column are one query or sequence.
  static constexpr std::string_view kGroupColumn = "qid";

  struct Part : Input {
    int stride;  // Of dense values.

    // Calls visit(column, value) for what is written down in one row of a matrix.
    template <class Visit>
    void ForEachValue(int row, const Visit& visit) const {
      if (row_starts == nullptr) {
        for (int col = 0; col < width; ++col) visit(col, values[int64_t{row} * stride + col]);
      } else {
        for (int i = row_starts[row]; i < row_starts[row + 1]; ++i) visit(indices[i], values[i]);
      }
    }
  };

  // `origin` stands for the file in messages.
  explicit Request(std::string origin) : origin_(std::move(origin)) {}

  // A lone input with no name stands for all of `columns`. `feeds` are those of the model, if it
  // has been fitted, and must outlive this.
  void Set(std::span<const Input> inputs, std::span<const std::string> columns = {},
           std::span<const FittedFeed> feeds = {});

  int rows() const { return parts_[0].rows; }

  // Null if there is no such column.
  const Part* Find(std::string_view column) const;

  // Starts a message about a row.
  std::string At(int row) const { return Cat(origin_, ": row ", row + 1, ": "); }

  // As if it had been read from a file in the config's format.
  Table ToTable(const Config& config) const;

 private:
  void AddUnnamed(const Input& input, std::span<const std::string> columns);
  void Check(const Part& part) const;
  const FittedFeed* MatrixFeed(std::string_view column) const;
  Rows MatrixOf(const Part& part) const;

  std::string origin_;
  std::span<const FittedFeed> feeds_;
  std::vector<Part> parts_;
};

}  // namespace paddle_mini
