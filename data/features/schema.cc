#include "data/features/schema.h"

#include <algorithm>

#include "data/io/side_files.h"
#include "data/io/source.h"
#include "paddle_mini/base/json_writer.h"

namespace paddle_mini {
namespace {

// A name from a file may hold a newline, or a terminal's control codes.
std::string Printable(const std::string& text) {
  const std::string quoted = Quote(text);
  return quoted.size() == text.size() + 2 ? text : quoted;
}

constexpr std::string_view kColumnTypes[] = {"text",     "number", "time",
                                             "category", "list",   "vector"};

std::string TypeName(const ColumnSchema& column) {
  return Cat(kColumnTypes[column.type()], column.width() > 0 ? Cat(" of ", column.width()) : "",
             column.has_unit() ? " in " + Printable(column.unit()) : "");
}

}  // namespace

Schema::Schema(StoredSchema stored) : stored_(std::move(stored)) {
  for (int i = 0; i < stored_.columns_size(); ++i) places_.emplace(stored_.columns(i).name(), i);
}

const ColumnSchema& Schema::operator[](const std::string& name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? ColumnSchema::default_instance() : stored_.columns(found->second);
}

const std::string& Schema::ColumnOf(ColumnSchema::Role role) const {
  const auto found = std::ranges::find(stored_.columns(), role, &ColumnSchema::role);
  return (found == stored_.columns().end() ? ColumnSchema::default_instance() : *found).name();
}

std::string Schema::QueryColumnOf(const Table& table) const {
  const std::string& own = ColumnOf(ColumnSchema::QUERY);
  if (own.empty()) return "";
  for (const std::string& name : {own, Cat(kQueryFileColumn), Cat(kQueryColumn)}) {
    if (const std::optional<int> index = table.IndexOf(name)) return table.names[*index];
  }
  return "";
}

std::string ColumnJson(const Schema& schema, const std::string& name) {
  const ColumnSchema& column = schema[name];
  JsonObject json;
  json.Add("name", Json(name)).Add("type", Json(kColumnTypes[column.type()]));
  if (column.width() > 0) json.Add("width", Cat(column.width()));
  if (column.by_value()) json.Add("by_value", "true");
  return json.Text();
}

void GroupQueries(const Schema& schema, Source& source) {
  source.GroupBy(schema.QueryColumnOf(source.table));
}

void Schema::Put(ColumnSchema column) {
  const auto [place, is_new] = places_.emplace(column.name(), stored_.columns_size());
  *(is_new ? stored_.add_columns() : stored_.mutable_columns(place->second)) = std::move(column);
}

std::string Schema::Describe(const FittedFeeds& feeds) const {
  constexpr std::string_view kRoles[] = {"unused", "feature", "label", "weight", "query",
                                         "user",   "item",    "time",  "split",  "position"};
  constexpr int kMostPlainFeatures = 30;
  std::unordered_map<std::string, std::vector<std::string>> readers;
  for (const FittedFeed& feed : feeds) {
    for (const std::string& column : feed.column())
      readers[column].push_back(Printable(feed.layer()));
  }
  std::vector<std::vector<std::string>> rows = {{"column", "type", "role", "missing", "read by"}};
  int plain = 0;
  for (const ColumnSchema& column : stored_.columns()) {
    if (column.role() == ColumnSchema::FEATURE && !column.has_remark() &&
        ++plain > kMostPlainFeatures)
      continue;
    rows.push_back({Printable(column.name()), TypeName(column), Cat(kRoles[column.role()]),
                    column.has_gaps() ? Cat(column.gaps()) : "", Join(readers[column.name()], ", "),
                    column.has_remark() ? "(" + Printable(column.remark()) + ")" : ""});
  }
  return Align(rows) + (plain > kMostPlainFeatures
                            ? "and " + Count(plain - kMostPlainFeatures, "more feature") + "\n"
                            : "");
}

}  // namespace paddle_mini
