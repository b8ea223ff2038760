#include "serve/row_parser.h"

#include "data/features/encoder.h"
#include "serve/limits.h"

namespace paddle_mini {
namespace {

using JsonValue = simdjson::ondemand::value;

// The users or the items, if the column is one of their side features.
const Catalog* CatalogOf(const Model& model, const std::string& column) {
  if (!model.interactions) return nullptr;
  for (const Catalog* side : {&model.interactions->users, &model.interactions->items}) {
    if (side->table().IndexOf(column).value_or(0) > 0) return side;
  }
  return nullptr;
}

}  // namespace

RowFormat::RowFormat(const Model& model, const std::vector<std::string>& columns)
    : num_columns_(static_cast<int>(columns.size())) {
  std::map<std::string, const FittedFeed*> matrices;
  for (const FittedFeed& feed : model.feeds) {
    if (EncoderOf(feed).reads == EncoderSpec::Reads::kMatrix) matrices[feed.column(0)] = &feed;
  }
  for (const std::string& name : columns) {
    const ColumnSchema& column = model.schema[name];
    const FittedFeed* matrix = matrices.contains(name) ? matrices[name] : nullptr;
    const Catalog* catalog = CatalogOf(model, name);
    const bool is_own = catalog == nullptr;
    // Where training never lacked a value, a key that no row has is likely to be misspelled.
    Add({.name = name,
         .is_required = matrix != nullptr || (is_own && column.gaps() == 0),
         .is_read_if_absent = is_own,
         .matrix = matrix,
         .has_32_bits = column.width() == 0,
         .catalog = catalog});
    values_per_row_ += matrix && matrix->form() == FittedFeed::DENSE ? NumFeatures(*matrix)
                                                                     : std::max(column.width(), 1);
  }
  if (model.interactions) {
    Add({model.interactions->users.id_column()});
    Add({model.interactions->items.id_column()});
  }
  Add({model.schema.ColumnOf(ColumnSchema::QUERY)});
  Add({kQueryColumn});
  if (columns == std::vector<std::string>{"text"}) Add({"title"});
}

void RowFormat::Add(Key key) {
  if (key.name.empty() || names_.Find(key.name) >= 0) return;
  by_lower_case_.emplace(LowerCase(key.name), names_.Add(key.name));
  keys_.push_back(std::move(key));
}

int RowFormat::Find(std::string_view name) const {
  if (const int index = names_.Find(name); index >= 0) return index;
  const auto found = by_lower_case_.find(LowerCase(name));
  return found == by_lower_case_.end() ? -1 : found->second;
}

void RowParser::Add(JsonValue& row) {
  RequireFewValues(rows_ + 1, format_.values_per_row(), "the request's table");
  const std::string_view token = row.raw_json_token();
  if (token.starts_with('{')) {
    AddObject(row);
  } else if (token.starts_with('[')) {
    AddArray(row);
  } else {
    json_.Reject("found ", Quote(Trim(token)), ", but a row needs to be an object, such as {",
                 Json(format_.keys()[0].name), ": ...}.");
  }
  ++rows_;
}

void RowParser::AddObject(JsonValue& row) {
  constexpr size_t kMostOtherKeys = 40;
  const std::vector<RowFormat::Key>& keys = format_.keys();
  int next = 0;
  bool has_column = false;
  json_.VisitRow(json_.Checked(row.get_object()), [&](std::string_view name, JsonValue& value) {
    // Keys mostly come in the same order.
    const int index =
        next < std::ssize(keys) && keys[next].name == name ? next : format_.Find(name);
    if (index >= 0) {
      Put(index, value);
      next = index + 1;
      return has_column = true;
    }
    if (rows_ == 0 && other_keys_.size() < kMostOtherKeys) other_keys_.emplace_back(name);
    if (value.raw_json_token().starts_with('{')) return false;
    json_.CellOf(value);
    return true;
  });
  if (!has_column) RejectAbsent(rows_, keys[0].name);
}

void RowParser::AddArray(JsonValue& row) {
  const int wanted = format_.num_columns();
  if (wanted == 1 && format_.keys()[0].matrix) return Put(0, row);
  int count = 0;
  for (auto result : json_.Checked(row.get_array())) {
    JsonValue value = json_.Checked(std::move(result));
    if (++count > wanted) break;
    Put(count - 1, value);
  }
  if (count != wanted) {
    json_.Reject("it has too ", count < wanted ? "few" : "many",
                 " values. An array needs one for each of the ", Count(wanted, "column"),
                 " that /info lists, starting with ", Quote(format_.keys()[0].name), ".");
  }
}

void RowParser::Put(int index, JsonValue& value) {
  const RowFormat::Key& key = format_.keys()[index];
  Values& values = columns_[index];
  if (values.rows > rows_)
    json_.Reject("the column ", Quote(key.name), " appears twice. Keep one.");
  const bool is_object = value.raw_json_token().starts_with('{');
  if (key.matrix) {
    if (values.rows < rows_) RejectAbsent(values.rows, key.name);
    if (rows_ > 0 && is_object != values.dense.empty())
      json_.Reject("the column ", Quote(key.name),
                   " needs the same form in every row: an array of numbers, or an object of sparse "
                   "features.");
    is_object ? PutSparse(key, value, values) : PutDense(key, value, values);
  } else {
    if (is_object)
      json_.Reject("the column ", Quote(key.name),
                   " is an object, but needs a string, a number, a list or null.");
    while (values.cells.size() < rows_) values.cells.Add("");
    values.cells.Add(json_.CellOf(value));
  }
  values.rows = rows_ + 1;
  if (key.catalog == nullptr) return;
  values.is_given.resize(rows_);
  values.is_given.push_back(true);
}

double RowParser::NumberOf(const RowFormat::Key& key, JsonValue& value, int index) {
  double number = 0;
  if (value.get_double().get(number) != simdjson::SUCCESS ||
      std::abs(number) > std::numeric_limits<float>::max()) {
    const std::string_view token = Trim(value.raw_json_token());
    json_.Reject("entry ", index, " of the column ", Quote(key.name), " is ",
                 token.starts_with('"') ? "a string" : Quote(token),
                 ", but needs to be a finite number.",
                 token == "null" ? " This column cannot have missing values, so send 0." : "");
  }
  return key.has_32_bits ? static_cast<float>(number) : number;
}

void RowParser::PutDense(const RowFormat::Key& key, JsonValue& value, Values& values) {
  const int width = NumFeatures(*key.matrix);
  int count = 0;
  const bool is_array = value.raw_json_token().starts_with('[');
  if (is_array) {
    for (auto result : json_.Checked(value.get_array())) {
      JsonValue item = json_.Checked(std::move(result));
      values.dense.push_back(NumberOf(key, item, count++));
    }
  }
  if (count == width) return;
  json_.Reject("the column ", Quote(key.name),
               is_array ? " has " + Count(count, "number") : " is not an array",
               ", but needs an array of ", width, ", or an object of sparse features such as {\"",
               key.matrix->first_index(), "\": 0.5}.");
}

// The keys are the indices that the training file used.
void RowParser::PutSparse(const RowFormat::Key& key, JsonValue& value, Values& values) {
  const int first = key.matrix->first_index();
  std::map<int, float> entries;
  for (auto result : json_.Checked(value.get_object())) {
    simdjson::ondemand::field field = json_.Checked(std::move(result));
    const std::string_view name = json_.Checked(field.unescaped_key());
    const int index = Parse<int>(name).value_or(-1);
    if (index < first || index >= Graph::kMostWidth || entries.contains(index)) {
      json_.Reject("the column ", Quote(key.name), " has the key ", Quote(name),
                   ", but each key needs to be a different feature's index, from ", first, " to ",
                   first + NumFeatures(*key.matrix) - 1, ".");
    }
    entries[index] = static_cast<float>(NumberOf(key, field.value(), index));
  }
  Rows& rows = values.sparse;
  for (const auto& [index, number] : entries) {
    rows.ids.push_back(index);
    rows.values.push_back(number);
    rows.width = std::max(rows.width, index + 1);
  }
  rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  ++rows.count;
}

void RowParser::RejectAbsent(int row, const std::string& name) const {
  const std::string* similar = row == 0 ? NearestName(name, other_keys_) : nullptr;
  const std::string hint =
      similar ? Cat(" It has ", Quote(*similar), ", which the model does not read.") : "";
  Fail(kRequestName, ": row ", row + 1, ": it has no column ", Quote(name), ".", hint,
       " /info lists the model's columns.",
       format_.keys()[format_.Find(name)].matrix ? "" : " Send null for a missing value.");
}

Table RowParser::Finish() {
  Table table{.path = kRequestName, .num_rows = rows_};
  for (size_t i = 0; i < columns_.size() && rows_ > 0; ++i) {
    const RowFormat::Key& key = format_.keys()[i];
    Values& values = columns_[i];
    if (key.is_required && values.rows < (key.matrix ? rows_ : 1))
      RejectAbsent(values.rows, key.name);
    if (values.rows == 0 && !key.is_read_if_absent) continue;
    if (!key.matrix) {
      while (values.cells.size() < rows_) values.cells.Add("");
      table.Add(key.name, std::move(values.cells));
    } else if (values.dense.empty()) {
      table.Add(key.name, std::move(values.sparse));
    } else {
      table.Add(key.name, NumberColumn::Of(std::move(values.dense), NumFeatures(*key.matrix)));
    }
  }
  LookUpSideFeatures(table);
  return table;
}

// Otherwise one row that has its own side feature would make it a missing value in all the others.
void RowParser::LookUpSideFeatures(Table& table) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const RowFormat::Key& key = format_.keys()[i];
    const std::vector<bool>& is_given = columns_[i].is_given;
    if (is_given.empty() || key.matrix || !table.IndexOf(key.catalog->id_column())) continue;
    const Table& known = key.catalog->table();
    const auto& stored = std::get<TextColumn>(known.columns[known.Find(key.name, kRequestName)]);
    auto& given = std::get<TextColumn>(table.columns[table.Find(key.name, kRequestName)]);
    const std::vector<int> places = key.catalog->RowsOf(table);
    TextColumn cells;
    for (int row = 0; row < rows_; ++row) {
      const bool keeps_own = places[row] < 0 || (row < std::ssize(is_given) && is_given[row]);
      cells.Add(keeps_own ? given[row] : stored[places[row]]);
    }
    given = std::move(cells);
  }
}

}  // namespace paddle_mini
