#pragma once

#include <limits>

#include "data/table.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

// What one column's cells look like. It is added up piece by piece and then over the ranks, in
// fixed memory, and comes out the same however the rows are cut up.
class ColumnSurvey {
 public:
  // If the column is text and all its cells are plain numbers or missing, `parsed` gets those.
  void Add(const Column& column, int rows, std::optional<NumberColumn>* parsed = nullptr);

  // `more` covers later rows.
  void Merge(const ColumnSurvey& more);

  // Its type, and how its cells are read. If the type is uncertain, `doubt` gets a note.
  ColumnSchema Infer(const std::string& name, const DataConfig& config, std::string& doubt) const;

  bool HasTimes() const { return counts_.times[0] + counts_.times[1] > 0; }
  bool HasOnlyNumbers() const { return counts_.numbers + counts_.gaps == counts_.rows; }
  bool HasPaddedNumbers() const { return counts_.padded > 0; }
  bool IsMostlyGaps() const { return 2 * counts_.gaps >= counts_.rows; }
  bool HasManyValues() const;
  bool ShowsDateOrder() const { return counts_.times[0] != counts_.times[1]; }
  // Whether a column of this name just numbers the rows.
  bool IsIndex(const std::string& name) const;
  // Whether a few labels such as -1 and +1, or two words, cannot be probabilities.
  bool NamesTwoClasses() const;
  // Whether any cell has several numbers, or one with a fraction.
  bool HasFractionsOrSeveral() const;

  void Transfer(auto& wire) { wire(counts_, values_, words_, units_); }

 private:
  struct Counts {
    int64_t rows = 0;
    int64_t gaps = 0;
    int64_t numbers = 0;     // Plain ones.
    int64_t zeros = 0;       // Among those.
    int64_t fractions = 0;   // Among those.
    int64_t padded = 0;      // Among those, with a leading zero.
    int64_t quantities = 0;  // Other numbers, such as 1,234 or 3 kg.
    int64_t with_units = 0;  // Among those.
    int64_t times[2] = {};   // If the month comes first, and if the day does.
    int64_t two_way_times = 0;
    int64_t short_years = 0;
    int64_t lists = 0;
    int64_t empty_lists = 0;
    int64_t word_items = 0;  // In the lists.
    int64_t fraction_items = 0;
    int64_t with_commas = 0;
    int shortest = std::numeric_limits<int>::max();  // Of plain numbers' text, or of lists.
    int longest = 0;
    double first = NAN;
    double last = NAN;
    bool rises = true;
    bool is_categorical = false;
    bool is_matrix = false;
  };

  void AddNumber(double value, int64_t times);
  // Returns the plain number or NaN for a missing value; or nothing for any other cell.
  std::optional<double> AddCell(std::string_view cell, int64_t times);
  void AddNames(const NameColumn& names);
  void AddItem(std::string_view item);
  void AddLength(size_t length);
  void AddList(size_t length, int64_t times);
  bool HasGapWord(int64_t values) const;
  bool InferNumbers(ColumnSchema& column, std::string& doubt) const;
  bool InferTimes(const DataConfig& config, ColumnSchema& column, std::string& doubt) const;

  Counts counts_;
  // The first few distinct ones of each.
  std::vector<double> values_;
  std::vector<std::string> words_;
  std::vector<std::string> units_;
};

// id, user_id, userId or userID.
bool NamesAnId(const std::string& name);

}  // namespace paddle_mini
