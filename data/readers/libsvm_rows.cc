#include "data/readers/libsvm_rows.h"

#include <algorithm>
#include <utility>

#include "data/io/finite_float.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool IsSpace(char letter) { return letter == ' ' || letter == '\t'; }

// Takes up to so many digits off the start of [at, end), and adds them to the end of `number`.
int TakeDigits(const char*& at, const char* end, int most, int64_t& number) {
  const char *const start = at, *const last = at + std::min<ptrdiff_t>(most, end - at);
  for (; at < last && IsDigit(*at); ++at) number = 10 * number + (*at - '0');
  return static_cast<int>(at - start);
}

// Takes the most common kind of feature, such as 12:-0.25, off `text`; or else leaves it. With up
// to 15 digits both sides of the division are exact, so this gives the bits that from_chars would.
bool TakePlainFeature(std::string_view& text, int& index, float& value) {
  constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char *at = text.data(), *const end = at + text.size();
  int64_t place = 0, digits = 0;
  if (TakeDigits(at, end, 9, place) == 0 || end - at < 2 || *at++ != ':') return false;
  const bool negative = *at == '-';
  at += negative ? 1 : 0;
  const int whole = TakeDigits(at, end, 15, digits);
  const int decimals = at < end && *at == '.' ? TakeDigits(++at, end, 15 - whole, digits) : 0;
  if (whole == 0 || (at < end && !IsSpace(*at))) return false;
  const double size = static_cast<double>(digits) / kPowers[decimals];
  index = static_cast<int>(place);
  value = static_cast<float>(negative ? -size : size);
  while (at < end && IsSpace(*at)) ++at;
  text = {at, end};
  return true;
}

}  // namespace

void LibsvmRows::Add(std::string_view line, int64_t number) {
  const std::string_view fields = LibsvmFields(line);
  if (fields.empty()) return;
  line_ = number;
  ParseRow(fields);
  const size_t hash = line.find('#', fields.size());
  comments_.Add(hash == std::string_view::npos ? "" : Trim(line.substr(hash + 1)));
  lines_.push_back(number);
  ++features_.count;
}

std::unique_ptr<LineParser> LibsvmRows::Fork() const {
  auto fork = std::make_unique<LibsvmRows>(path_);
  fork->first_line_ = first_line_;
  fork->has_qids_ = has_qids_;
  fork->weights_ = weights_;
  return fork;
}

bool LibsvmRows::Join(LineParser& fork) {
  const auto& later = static_cast<LibsvmRows&>(fork);
  AppendAllRows(later.features_, path_, features_);
  labels_.AddAll(later.labels_);
  qids_.AddAll(later.qids_);
  weight_cells_.AddAll(later.weight_cells_);
  comments_.AddAll(later.comments_);
  lines_.insert(lines_.end(), later.lines_.begin(), later.lines_.end());
  return true;
}

Table LibsvmRows::TakeTable() {
  Table table{.path = path_, .num_rows = size(), .lines = std::exchange(lines_, {})};
  table.Add("features", std::exchange(features_, {.form = Form::kSparse, .row_starts = {0}}));
  table.Add("label", std::exchange(labels_, TextColumn(',')));
  table.Add("comment", std::exchange(comments_, TextColumn()));
  if (has_qids_) table.Add("qid", std::exchange(qids_, TextColumn()));
  if (weights_.exist()) table.Add("weight", std::exchange(weight_cells_, TextColumn()));
  return table;
}

void LibsvmRows::ParseRow(std::string_view text) {
  std::string label;
  std::string_view rest = text, word = TakeLibsvmLabel(rest, label);
  if (IsWeightedLabel(label, word, rest)) {
    label += word.substr(0, word.find(':'));
    ParseWeight(word, weights_.after_label);
    word = NextWord(rest);
  }
  if (word.starts_with(kLibsvmCost)) {
    ParseWeight(word, weights_.as_cost);
    word = NextWord(rest);
  }
  has_label_ = !label.empty();
  labels_.Add(label);
  ParseQid(word);
  ParseFeatures(Trim(has_qids_ ? rest : text.substr(text.size() - rest.size() - word.size())));
  if (weights_.exist() && weight_cells_.size() == size()) weight_cells_.Add("1");
}

bool LibsvmRows::IsWeightedLabel(std::string_view label, std::string_view word,
                                 std::string_view rest) const {
  // So an unlabelled line skips the search for a repeat.
  if (!weights_.after_label && !word.empty() &&
      word.find_first_not_of("0123456789") == word.find(':') && !Trim(rest).starts_with("qid:"))
    return false;
  const LibsvmStart start = LibsvmStartOf(label, word, rest);
  if (start == LibsvmStart::kEither && weights_.has_label_sets && label.empty()) {
    Fail(Here(), Quote(word),
         " may be label:weight, as other lines have, or a feature of a row with no label. In a "
         "file with sets of labels, write weights separately, as in `1 cost:0.5 3:1`.");
  }
  return start != LibsvmStart::kOther && (weights_.after_label || !rest.empty());
}

void LibsvmRows::ParseWeight(std::string_view word, bool is_expected) {
  const std::string_view weight = word.substr(word.find(':') + 1);
  if (!is_expected) {
    Fail(Here(), Quote(word),
         " seems to give a weight, but the first lines have none in that form. Start the file with "
         "a row that has one, such as `",
         word.starts_with(kLibsvmCost) ? "1 cost:1" : "+1:1", " 3:1`.");
  }
  if (ParseFiniteFloat(weight).value_or(-1) < 0)
    Fail(Here(), "found ", Quote(word), ", but a weight needs to be a number of 0 or more.");
  if (weight_cells_.size() > size()) Fail(Here(), "this line has two weights. Keep one.");
  weight_cells_.Add(weight);
}

// `word` is the one after the label.
void LibsvmRows::ParseQid(std::string_view word) {
  const bool has_qid = word.starts_with("qid:");
  if (first_line_ == 0) std::tie(first_line_, has_qids_) = std::pair(line_, has_qid);
  if (has_qid != has_qids_) {
    Fail(Here(), "this line has ", has_qid ? "a" : "no", " qid: after its label, unlike line ",
         first_line_, ". Give every line one, or none.");
  }
  if (has_qid) qids_.Add(word.substr(4));
}

void LibsvmRows::ParseFeatures(std::string_view text) {
  const size_t first = features_.ids.size();
  bool rises = true;
  for (int index = 0, last = -1; !text.empty(); last = index) {
    float value = 0;
    if (!TakePlainFeature(text, index, value)) {
      const std::string_view word = NextWord(text);
      text = Trim(text);
      if (word.starts_with(kLibsvmCost)) {
        ParseWeight(word, weights_.as_cost);
        continue;
      }
      std::tie(index, value) = ParseFeature(word);
    }
    rises &= index > last;
    features_.ids.push_back(index);
    features_.values.push_back(value);
  }
  if (!rises) SortFeatures(first);
  RequireFewEnoughValues(features_.ids.size(), path_);
  if (features_.ids.size() > first)
    features_.width = std::max(features_.width, features_.ids.back() + 1);
  features_.row_starts.push_back(static_cast<int>(features_.ids.size()));
}

void LibsvmRows::SortFeatures(size_t first) {
  std::vector<Entry> entries;
  for (size_t i = first; i < features_.ids.size(); ++i)
    entries.emplace_back(features_.ids[i], features_.values[i]);
  std::ranges::sort(entries);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::first);
      twice != entries.end()) {
    Fail(Here(), "feature ", twice->first, " is given twice. Keep one.",
         has_label_ ? "" : kLibsvmWeightAdvice);
  }
  for (size_t i = 0; i < entries.size(); ++i)
    std::tie(features_.ids[first + i], features_.values[first + i]) = entries[i];
}

LibsvmRows::Entry LibsvmRows::ParseFeature(std::string_view word) const {
  const size_t colon = word.find(':');
  const auto index = Parse<int64_t>(word.substr(0, colon));
  if (colon == std::string_view::npos || !index) {
    Fail(Here(), "found ", Quote(word),
         ", but needs index:value. A line reads `label qid:7 1:0.5 3:2`, ",
         "where qid is optional. ", line_ == first_line_ ? kLibsvmTitleAdvice : "");
  }
  if (*index < 0 || *index >= Graph::kMostWidth) {
    Fail(Here(), "feature index ", *index, " is out of range; indices run from 0 to ",
         Graph::kMostWidth - 1, ". Renumber or hash the features.");
  }
  const std::string_view text = word.substr(colon + 1);
  const std::optional<float> value = ParseFiniteFloat(text);
  if (!value) {
    Fail(Here(), "feature ", *index, " is ", Quote(text), ", but needs a finite number. ",
         text.find(',') == std::string_view::npos
             ? "Leave a missing value out."
             : "Use a decimal point, and spaces between features.");
  }
  return {static_cast<int>(*index), *value};
}

}  // namespace paddle_mini
