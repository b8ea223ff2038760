#include "data/features/column_survey.h"

#include <algorithm>

#include "data/io/cell_text.h"
#include "data/io/times.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

constexpr size_t kManyValues = 12;

template <class T, class Value>
void KeepFew(const Value& value, std::vector<T>& few) {
  if (few.size() < kManyValues && std::ranges::find(few, value) == few.end())
    few.emplace_back(value);
}

// A few odd cells are then reported, and the others are not taken for words.
bool IsNearlyAll(int64_t some, int64_t all) { return 10 * some >= 9 * all; }

}  // namespace

void ColumnSurvey::AddNumber(double value, int64_t times) {
  counts_.numbers += times;
  counts_.zeros += value == 0 ? times : 0;
  counts_.fractions += value == std::floor(value) ? 0 : times;
  counts_.rises &= !(value <= counts_.last) && times == 1;
  counts_.last = value;
  if (std::isnan(counts_.first)) counts_.first = value;
  KeepFew(value, values_);
}

void ColumnSurvey::AddLength(size_t length) {
  counts_.shortest = std::min(counts_.shortest, static_cast<int>(length));
  counts_.longest = std::max(counts_.longest, static_cast<int>(length));
}

void ColumnSurvey::AddList(size_t length, int64_t times) {
  counts_.lists += times;
  length == 0 ? void(counts_.empty_lists += times) : AddLength(length);
}

void ColumnSurvey::AddItem(std::string_view item) {
  if (item.empty()) return;
  counts_.word_items += !ParseNumber(item) || HasLeadingZero(item) ? 1 : 0;
  counts_.fraction_items += item.find('.') != item.npos ? 1 : 0;
}

std::optional<double> ColumnSurvey::AddCell(std::string_view cell, int64_t times) {
  cell = Trim(cell);
  if (const double number = ParseNumber(cell).value_or(NAN); !std::isnan(number)) {
    AddNumber(number, times);
    AddLength(cell.size());
    counts_.padded += HasLeadingZero(cell) ? times : 0;
    return std::abs(number) <= std::numeric_limits<float>::max() ? std::optional(number)
                                                                 : std::nullopt;
  }
  if (IsMissing(cell) || IsZeroDate(cell)) {
    counts_.gaps += times;
    return NAN;
  }
  counts_.with_commas += cell.find(',') != cell.npos ? times : 0;
  const bool has_digit =
      std::ranges::any_of(cell, [](char own) { return own >= '0' && own <= '9'; });
  const std::optional<double> time = has_digit ? ParseTime(cell, false) : std::nullopt;
  const bool is_year_first = cell.size() > 4 && cell[4] == '-' && Parse<int>(cell.substr(0, 4));
  const std::optional<double> other_time =
      is_year_first || !has_digit ? time : ParseTime(cell, true);
  if (std::vector<std::string> items; time || other_time) {
    counts_.times[0] += time ? times : 0;
    counts_.times[1] += other_time ? times : 0;
    const std::string year = Cat(CalendarOf(time.value_or(other_time.value_or(0))).year);
    counts_.short_years += cell.find(year) == cell.npos && cell.find(':') == cell.npos ? times : 0;
    counts_.two_way_times += time && other_time && time != other_time ? times : 0;
    KeepFew(time.value_or(other_time.value_or(0)), values_);
  } else if (ParseList(cell, items)) {
    AddList(items.size(), times);
    for (const std::string& item : items) AddItem(item);
  } else if (const std::optional<Quantity> quantity =
                 has_digit ? ParseQuantity(cell) : std::nullopt) {
    counts_.quantities += times;
    counts_.with_units += quantity->unit.empty() ? 0 : times;
    if (!quantity->unit.empty()) KeepFew(quantity->unit, units_);
    if (!std::isnan(quantity->value)) KeepFew(quantity->value, values_);
  } else {
    KeepFew(cell.substr(0, 64), words_);
  }
  return std::nullopt;
}

void ColumnSurvey::AddNames(const NameColumn& names) {
  counts_.is_categorical |= names.is_categorical;
  const std::vector<int> uses = names.CountUses();
  for (int code = 0; code < names.names->size(); ++code) {
    if (uses[code] > 0)
      names.has_lists() ? AddItem(names.name(code)) : void(AddCell(names.name(code), uses[code]));
  }
  for (int row = 0; names.has_lists() && row < names.size(); ++row) AddList(names[row].size(), 1);
}

void ColumnSurvey::Add(const Column& column, int rows, std::optional<NumberColumn>* parsed) {
  counts_.rows += rows;
  const auto* numbers = std::get_if<NumberColumn>(&column);
  if (IsMatrix(column)) {
    const auto* matrix = std::get_if<Rows>(&column);
    counts_.is_matrix = true;
    AddLength(numbers  ? numbers->width
              : matrix ? (matrix->form == Form::kDense ? matrix->width : 0)
                       : std::get<ByteColumn>(column).width);
  } else if (numbers) {
    const int64_t gaps_before = counts_.gaps;
    for (int row = 0; row < rows; ++row) {
      const double value = (*numbers)(row);
      std::isnan(value)  ? void(++counts_.gaps)
      : numbers->is_time ? KeepFew(value, values_)
                         : AddNumber(value, 1);
    }
    for (int64_t& times : counts_.times)
      times += numbers->is_time ? rows - (counts_.gaps - gaps_before) : 0;
  } else if (const auto* names = std::get_if<NameColumn>(&column)) {
    AddNames(*names);
  } else {
    const auto& text = std::get<TextColumn>(column);
    std::vector<double> values;
    for (int row = 0; row < rows; ++row) {
      if (row % 4096 == 0) Phase::Poll();
      const std::optional<double> value = AddCell(text[row], 1);
      if (!value) parsed = nullptr;
      if (parsed && row == 0) values.reserve(rows);
      if (parsed && value) values.push_back(*value);
    }
    if (parsed) *parsed = NumberColumn::Of(std::move(values));
  }
}

void ColumnSurvey::Merge(const ColumnSurvey& more) {
  const Counts& other = more.counts_;
  for (const auto count :
       {&Counts::rows, &Counts::gaps, &Counts::numbers, &Counts::zeros, &Counts::short_years,
        &Counts::fractions, &Counts::padded, &Counts::quantities, &Counts::with_units,
        &Counts::two_way_times, &Counts::lists, &Counts::empty_lists, &Counts::word_items,
        &Counts::fraction_items, &Counts::with_commas})
    counts_.*count += other.*count;
  for (const int order : {0, 1}) counts_.times[order] += other.times[order];
  counts_.shortest = std::min(counts_.shortest, other.shortest);
  counts_.longest = std::max(counts_.longest, other.longest);
  counts_.rises &= other.rises && !(other.first <= counts_.last);
  if (std::isnan(counts_.first)) counts_.first = other.first;
  if (!std::isnan(other.last)) counts_.last = other.last;
  counts_.is_categorical |= other.is_categorical;
  counts_.is_matrix |= other.is_matrix;
  for (const double value : more.values_) KeepFew(value, values_);
  for (const std::string& word : more.words_) KeepFew(word, words_);
  for (const std::string& unit : more.units_) KeepFew(unit, units_);
}

// One word that recurs among many numbers, such as "unknown", marks a missing value.
bool ColumnSurvey::HasGapWord(int64_t values) const {
  const int64_t words = counts_.rows - counts_.gaps - counts_.numbers - counts_.quantities -
                        counts_.lists - std::max(counts_.times[0], counts_.times[1]);
  return words > 1 && words + values + counts_.gaps == counts_.rows && words_.size() == 1 &&
         values_.size() == kManyValues && words_[0].find_first_of("123456789") == std::string::npos;
}

bool ColumnSurvey::InferNumbers(ColumnSchema& column, std::string& doubt) const {
  const int64_t all = counts_.numbers + counts_.quantities;
  const int64_t present = HasGapWord(all) ? all : counts_.rows - counts_.gaps;
  const bool are_many = values_.size() == kManyValues;
  // In a column that also has 900, the K of 50K is a multiplier and not a unit. A currency's sign
  // or a % may well be left off.
  const bool may_be_left_off =
      !units_.empty() && units_[0].find_first_of("kKmMbB") == std::string::npos;
  const bool is_one_unit =
      units_.size() == 1 && (may_be_left_off || counts_.with_units + counts_.zeros == all);
  if (is_one_unit && 2 * counts_.with_units >= all &&
      (all == present || (are_many && IsNearlyAll(all, present)))) {
    column.set_unit(units_[0]);
  } else if (!IsNearlyAll(all - counts_.with_units, present)) {
    if (are_many && 2 * all >= present) {
      doubt = Cat("is mostly numbers, but has ",
                  units_.size() > 1 && IsNearlyAll(all, present)
                      ? Cat("units such as ", Quote(units_[0]), " and ", Quote(units_[1]))
                      : "other cells too",
                  ", so it is read as categories. If it holds numbers, "
                  "write them in one unit, and leave the other cells empty.");
    }
    return false;
  }
  if (HasGapWord(all)) column.set_gap_word(words_[0]);
  return true;
}

bool ColumnSurvey::InferTimes(const DataConfig& config, ColumnSchema& column,
                              std::string& doubt) const {
  const bool day_first =
      config.has_day_first() ? config.day_first() : counts_.times[1] > counts_.times[0];
  const int64_t times = std::max(counts_.times[0], counts_.times[1]);
  if (times == 0 || (!HasGapWord(times) && !IsNearlyAll(times, counts_.rows - counts_.gaps)))
    return false;
  if (!config.has_day_first() && counts_.two_way_times > 0 &&
      counts_.times[0] == counts_.times[1]) {
    doubt =
        "has dates such as 01/02/2024, where the day or the month may come first, so it is not "
        "read as times. Say which, with --set=day_first=true or --set=day_first=false.";
    return false;
  }
  if (day_first) column.set_day_first(true);
  if (counts_.short_years > 0)
    column.set_remark("the year comes last, and 69 to 99 are 1969 to 1999");
  if (HasGapWord(times)) column.set_gap_word(words_[0]);
  return true;
}

ColumnSchema ColumnSurvey::Infer(const std::string& name, const DataConfig& config,
                                 std::string& doubt) const {
  ColumnSchema column;
  column.set_name(name);
  const int64_t present = counts_.rows - counts_.gaps;
  const bool have_one_length = counts_.shortest == counts_.longest;
  if (counts_.is_matrix || (counts_.lists > 0 && IsNearlyAll(counts_.lists, present))) {
    const bool is_vector = counts_.is_matrix || (have_one_length && counts_.word_items == 0 &&
                                                 counts_.fraction_items > 0);
    column.set_type(is_vector ? ColumnSchema::VECTOR : ColumnSchema::LIST);
    if (is_vector) column.set_width(counts_.longest);
    if (!is_vector && counts_.word_items == 0 && counts_.lists == present)
      column.set_by_value(true);
  } else if (InferTimes(config, column, doubt)) {
    column.set_type(counts_.is_categorical ? ColumnSchema::CATEGORY : ColumnSchema::TIME);
  } else {
    const bool are_codes = counts_.fractions == 0 && counts_.padded > 0 &&
                           (have_one_length || 20 * counts_.padded >= present);
    const bool are_numbers = InferNumbers(column, doubt);
    const bool are_names = counts_.is_categorical || NamesAnId(name) || are_codes;
    column.set_type(are_numbers && !are_names ? ColumnSchema::NUMBER : ColumnSchema::CATEGORY);
    if (are_numbers && are_codes) column.set_remark("its numbers have leading zeros");
    if (are_names) doubt.clear();
    if (are_numbers && are_codes && HasManyValues() && !NamesAnId(name) && !counts_.is_categorical)
      doubt =
          "has numbers with leading zeros, so it is read as categories. If they are quantities, "
          "list it in the feed of numbers.";
    // Padded numbers of one length cannot be mistaken for each other.
    if (HasOnlyNumbers() && (counts_.padded == 0 || have_one_length)) column.set_by_value(true);
  }
  const int64_t values =
      counts_.numbers + counts_.quantities + std::max(counts_.times[0], counts_.times[1]);
  column.set_gaps(column.has_gap_word() ? counts_.rows - values
                                        : counts_.gaps + counts_.empty_lists);
  return column;
}

bool ColumnSurvey::HasManyValues() const { return values_.size() + words_.size() >= kManyValues; }

// pandas' own names for an index need no more proof, since its rows may have been shuffled.
bool ColumnSurvey::IsIndex(const std::string& name) const {
  constexpr int64_t kEnoughRows = 20;
  constexpr std::string_view kNames[] = {"index",    "idx",  "row", "rownum", "row_number",
                                         "rownames", "...1", "_c0", "#",      "no."};
  if (counts_.fractions > 0 || counts_.numbers < counts_.rows || counts_.rows < kEnoughRows ||
      !HasManyValues())
    return false;
  const auto is_name = [&](std::string_view own) { return SameName(name, own); };
  return name == "index" || name == "level_0" ||
         (counts_.rises && (NamesAnId(name) || std::ranges::any_of(kNames, is_name)));
}

bool ColumnSurvey::NamesTwoClasses() const {
  const auto is_a_class = [](double value) { return value == -1 || value == 2; };
  const bool has_words = counts_.numbers + counts_.gaps < counts_.rows;
  return values_.size() + words_.size() <= 4 &&
         (has_words || std::ranges::any_of(values_, is_a_class));
}

bool ColumnSurvey::HasFractionsOrSeveral() const {
  return counts_.fractions + counts_.with_commas + counts_.lists > 0;
}

bool NamesAnId(const std::string& name) {
  return SameName(name, "id") || name.ends_with("Id") ||
         (name.size() > 2 && name.ends_with("ID") && name[name.size() - 3] >= 'a') ||
         (name.size() > 3 && SameName(name.substr(name.size() - 3), "_id"));
}

}  // namespace paddle_mini
