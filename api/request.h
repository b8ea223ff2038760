#pragma once

#include "api/include/paddle_mini/predictor.h"
#include "data/features/schema.h"

namespace paddle_mini {

// Makes a table of a caller's inputs. It borrows their numbers, and reuses its memory.
class Request {
 public:
  // `origin` stands for the file in messages.
  explicit Request(std::string origin) { table_.path = std::move(origin); }

  // Starts another request.
  void Set(std::span<const Input> inputs);

  // Only a lone input may have no name.
  void Add(const Input& input);
  void Add(const char* name, int rows, Column column);

  // Takes what a reader found out about the columns that it gave.
  void AddFindingsOf(const Table& table) {
    table_.notes.Merge(table.notes);
    table_.unnamed.insert(table_.unnamed.end(), table.unnamed.begin(), table.unnamed.end());
  }

  // A lone input with no name stands for all of `columns`. `feeds` are those of the model, if it
  // has been fitted.
  Table& Finish(std::span<const std::string> columns = {}, std::span<const FittedFeed> feeds = {});

 private:
  void Check(const char* name, int rows);
  Rows SparseRowsOf(const Input& input, std::string_view name);
  void NameLoneInput(std::span<const std::string> columns, std::span<const FittedFeed> feeds);
  void Put(std::string_view name, Column column);

  Table table_;
  size_t size_ = 0;  // The table's columns that belong to this request.
  bool has_unnamed_ = false;
  std::vector<Rows> spare_rows_;
};

}  // namespace paddle_mini
