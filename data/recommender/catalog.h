#pragma once

#include "data/features/vocabulary.h"
#include "data/io/cell_text.h"
#include "data/table.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

// A recommender's users or its items: a row for each, with its id first and then its side features.
class Catalog {
 public:
  using Stored = google::protobuf::RepeatedPtrField<StoredColumn>;

  // `noun` is "user" or "item". `columns` starts with the id's. With `by_value`, 3 and 3.0 are one
  // id.
  Catalog(const std::string& noun, const std::vector<std::string>& columns, bool by_value);
  Catalog(const std::string& noun, const Stored& stored);

  // Whether it has columns of one length, of which the first has no id twice.
  static bool IsSound(const Stored& stored);

  // Adds the first row of each id that is new. A side feature that the table lacks is left empty.
  void AddFrom(const Table& source, bool skips_empty_ids = false);

  // Gives `target` the side features that it lacks. They are empty for an id that is not here.
  void JoinTo(Table& target) const;

  // For each row of `source`, its row here, or -1.
  std::vector<int> RowsOf(const Table& source) const;

  // One with no rows and no side features, that reads ids as this does.
  Catalog Blank() const { return {noun_, {id_column()}, by_value_}; }

  int size() const { return ids_.size(); }
  bool by_value() const { return by_value_; }
  const std::string& id_column() const { return table_.names[0]; }
  const std::string& id(int row) const { return spellings_[row]; }
  const Table& table() const { return table_; }
  Stored Store() const;

 private:
  std::string KeyOf(std::string_view id) const {
    return by_value_ ? IdByValue(id) : std::string(id);
  }

  std::string noun_;
  std::string reader_;
  bool by_value_;
  Table table_;
  Vocabulary ids_;                      // By their keys.
  std::vector<std::string> spellings_;  // Of those, as they first came.
};

}  // namespace paddle_mini
