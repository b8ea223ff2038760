#pragma once

#include "data/features/vocabulary.h"
#include "data/readers/json_cells.h"
#include "model/model.h"

namespace paddle_mini {

// The keys that a request's rows may have. Others are passed over, as a file's other columns are.
class RowFormat {
 public:
  struct Key {
    std::string name;
    bool is_required = false;            // Some row of a request has to have it.
    bool is_read_if_absent = false;      // It is then a column of missing values.
    const FittedFeed* matrix = nullptr;  // Its value is an array, or an object of sparse features.
    bool has_32_bits = false;            // As a libsvm file's features have.
    const Catalog* catalog = nullptr;    // Has this side feature, for a row that leaves it out.
  };

  // It borrows the model.
  RowFormat(const Model& model, const std::vector<std::string>& columns);

  const std::vector<Key>& keys() const { return keys_; }
  int num_columns() const { return num_columns_; }  // The keys that stand for them come first.
  int64_t values_per_row() const { return values_per_row_; }
  int Find(std::string_view name) const;  // In any case; or -1.

 private:
  void Add(Key key);

  std::vector<Key> keys_;
  int num_columns_;
  int64_t values_per_row_ = 0;
  Vocabulary names_;
  std::map<std::string, int> by_lower_case_;
};

// Makes a table of JSON rows, whose cells mean what they do in a file of JSON Lines.
class RowParser {
 public:
  RowParser(const RowFormat& format, JsonCells& json)
      : format_(format), json_(json), columns_(format.keys().size()) {}

  int size() const { return rows_; }

  // An object, or an array of the columns' values in order.
  void Add(simdjson::ondemand::value& row);
  Table Finish();

 private:
  struct Values {
    TextColumn cells;
    std::vector<double> dense;
    Rows sparse{.form = Form::kSparse, .row_starts = {0}};
    int rows = 0;                     // Up to the last that had this key.
    std::vector<bool> is_given = {};  // For each of those rows, if the key is a side feature.
  };

  void AddObject(simdjson::ondemand::value& row);
  void AddArray(simdjson::ondemand::value& row);
  void Put(int index, simdjson::ondemand::value& value);
  void PutDense(const RowFormat::Key& key, simdjson::ondemand::value& value, Values& values);
  void PutSparse(const RowFormat::Key& key, simdjson::ondemand::value& value, Values& values);
  void LookUpSideFeatures(Table& table) const;
  double NumberOf(const RowFormat::Key& key, simdjson::ondemand::value& value, int index);
  [[noreturn]] void RejectAbsent(int row, const std::string& name) const;

  const RowFormat& format_;
  JsonCells& json_;
  std::vector<Values> columns_;
  std::vector<std::string> other_keys_;  // The first few.
  int rows_ = 0;
};

constexpr const char* kRequestName = "the request";

}  // namespace paddle_mini
