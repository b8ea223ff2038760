#pragma once

#include <unordered_map>

#include "data/table.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

using FittedFeeds = std::vector<FittedFeed>;

// Each column's type and its one role. docs/data.md has the rules that find them.
class Schema {
 public:
  Schema() = default;
  explicit Schema(StoredSchema stored);

  const StoredSchema& stored() const { return stored_; }
  bool untyped() const { return stored_.untyped(); }

  // A column that it does not have is unused text.
  const ColumnSchema& operator[](const std::string& name) const;

  // The name of the first column that has this role, or else an empty one.
  const std::string& ColumnOf(ColumnSchema::Role role) const;

  // The column of `table` that groups its rows into queries, or else an empty name.
  std::string QueryColumnOf(const Table& table) const;

  // Replaces the column of that name, or adds it.
  void Put(ColumnSchema column);

  // For dates that were saved in another order than those of the training data.
  void SetDayFirst(bool day_first) {
    for (ColumnSchema& column : *stored_.mutable_columns()) column.set_day_first(day_first);
  }

  // A small table for people, with the layers that read each column.
  std::string Describe(const FittedFeeds& feeds) const;

 private:
  StoredSchema stored_;
  std::unordered_map<std::string, int> places_;
};

// The column's name and type, for a program that has to supply it.
std::string ColumnJson(const Schema& schema, const std::string& name);

struct Source;

// Groups the rows by the column that the schema has for that, if it has one.
void GroupQueries(const Schema& schema, Source& source);

// Rows with the same value in this column become one query.
constexpr const char* kQueryColumn = "qid";

}  // namespace paddle_mini
