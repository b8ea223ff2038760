#include "model/init/features.h"

#include <algorithm>

#include "model/init/column_profile.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

class FeatureSorter {
 public:
  FeatureSorter(const Table& table, Findings& found) : table_(table), found_(found) {}

  void Add(const ColumnSchema& column, bool is_alone) {
    const std::string& name = column.name();
    if (column.type() == ColumnSchema::VECTOR) return AddMatrix(column);
    const ColumnProfile profile = ColumnProfile::Of(table_, name, "init");
    const bool is_category = column.type() == ColumnSchema::CATEGORY;
    const bool is_lone_text =
        is_alone && !column.by_value() && 3 * int64_t{profile.values.size()} > profile.cells;
    const bool is_scale = column.type() == ColumnSchema::NUMBER &&
                          profile.IsScaleWithWords(column.gaps() - profile.gaps);
    if (!table_.user_named) {
      found_.texts.emplace_back();
    } else if (profile.IsConstant() && !is_sample()) {
      constants_.push_back(name);
    } else if (is_category && (profile.IsFreeText() || is_lone_text)) {
      found_.texts.push_back(name);
      // Heaps's law: a vocabulary grows about as the root of the text.
      found_.category_values += std::llround(20 * std::sqrt(static_cast<double>(profile.words)));
    } else if (is_category && profile.IsUnique() && int64_t{10} * table_.num_rows > found_.rows) {
      ids_.push_back(name);
    } else if (is_category || is_scale || column.type() == ColumnSchema::LIST) {
      lists_categories_ |= is_scale;
      AddCategory(name, profile);
    } else {
      AddNumber(column, profile);
    }
  }

  // The column that orders the rows is a feature only if a feed lists it.
  void AddOrder(const ColumnSchema& column) {
    if (column.type() != ColumnSchema::TIME && column.type() != ColumnSchema::NUMBER) return;
    lists_numbers_ = true;
    AddNumber(column, ColumnProfile::Of(table_, column.name(), "init"));
  }

  void Finish() {
    if (found_.numbers + found_.categories + found_.matrix_width == 0 && found_.texts.empty()) {
      Fail(table_.path,
           ": besides the label, it has no column that varies and is not an id. If its rows were "
           "not split into columns correctly, give --set=separator=...; the columns are: ",
           NamesOf(table_.names), ".");
    }
    if (!table_.user_named) return;
    List("Numbers: ", numbers_);
    List("Times: ", times_,
         found_.data.has_time_column() ? ""
                                       : " To validate on the latest rows, give --time_column.");
    List("Categories: ", categories_);
    List("Text: ", found_.texts);
    List("Left out because they are constant: ", constants_);
    List("Left out because nearly every value is unique: ", ids_);
    for (const std::vector<std::string>* names : {&constants_, &ids_})
      found_.data.mutable_ignore_columns()->Add(names->begin(), names->end());
    if (lists_categories_) found_.category_columns = categories_;
    if (!lists_numbers_) return;
    found_.number_columns = numbers_;
    found_.number_columns.insert(found_.number_columns.end(), times_.begin(), times_.end());
  }

 private:
  bool is_sample() const { return table_.num_rows < found_.rows; }

  void List(std::string_view start, const std::vector<std::string>& names,
            std::string_view end = "") {
    if (!names.empty()) found_.remarks.push_back(Cat(start, NamesOf(names), ".", end));
  }

  void AddMatrix(const ColumnSchema& column) {
    constexpr float kLargeCount = 1000;
    numbers_.push_back(column.name());
    const auto* sparse = std::get_if<Rows>(&table_.columns[table_.Find(column.name(), "")]);
    if (table_.user_named || !sparse) {
      (table_.user_named ? found_.numbers : found_.matrix_width) += column.width();
      return;
    }
    found_.matrix_width = sparse->ids.empty() ? 1 : std::ranges::max(sparse->ids) + 1;
    found_.has_long_tails = std::ranges::any_of(
        sparse->values, [](float value) { return std::abs(value) > kLargeCount; });
  }

  void AddCategory(const std::string& name, const ColumnProfile& profile) {
    categories_.push_back(name);
    ++found_.categories;
    for (int id = 0; id < profile.values.size(); ++id)
      found_.category_values += profile.values.count(id) > 1 || is_sample() ? 1 : 0;
  }

  void AddNumber(const ColumnSchema& column, const ColumnProfile& profile) {
    constexpr double kFarOut = 20;  // Standard deviations.
    constexpr int kPartsOfTime = 5;
    const bool is_time = column.type() == ColumnSchema::TIME;
    (is_time ? times_ : numbers_).push_back(column.name());
    found_.numbers += is_time ? kPartsOfTime : 1;
    found_.has_long_tails |= !is_time && profile.values.size() > 2 && profile.farthest > kFarOut;
  }

  const Table& table_;
  Findings& found_;
  std::vector<std::string> numbers_, times_, categories_, constants_, ids_;
  bool lists_numbers_ = false;
  bool lists_categories_ = false;
};

}  // namespace

std::string NamesOf(const std::vector<std::string>& columns) {
  const size_t named = columns.size() <= 10 ? columns.size() : 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < named; ++i) names.push_back(Quote(columns[i]));
  return Join(names, ", ") +
         (named < columns.size() ? Cat(" and ", columns.size() - named, " more") : "");
}

void FindFeatures(const Table& table, const Schema& schema, Findings& found) {
  const auto& columns = schema.stored().columns();
  const bool is_alone =
      std::ranges::count(columns, ColumnSchema::FEATURE, &ColumnSchema::role) == 1;
  FeatureSorter sorter(table, found);
  for (const ColumnSchema& column : columns) {
    if (column.role() == ColumnSchema::FEATURE) sorter.Add(column, is_alone);
    if (column.role() == ColumnSchema::ORDER) sorter.AddOrder(column);
  }
  sorter.Finish();
  const std::string& query = schema.ColumnOf(ColumnSchema::QUERY);
  if (table.user_named && !query.empty() && found.task != Findings::Task::kRanking)
    found.remarks.push_back(Cat("Left out because it is a group id: ", Quote(query), "."));
}

}  // namespace paddle_mini
