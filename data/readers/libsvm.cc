// libsvm and LETOR text: `label qid:7 1:0.5 3:1e-3 # comment`. docs/data.md has the details.

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/finite_float.h"
#include "data/reader.h"
#include "data/readers/libsvm_sides.h"
#include "data/vocabulary.h"
#include "paddle_mini/graph.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kTitleAdvice = "Start a title with #, or give --set=skip_rows=1.";

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool IsSpace(char letter) { return letter == ' ' || letter == '\t'; }

// Takes up to so many digits off the start of [at, end), and adds them to the end of `number`.
int TakeDigits(const char*& at, const char* end, int most, int64_t& number) {
  const char *const start = at, *const last = at + std::min<ptrdiff_t>(most, end - at);
  for (; at < last && IsDigit(*at); ++at) number = 10 * number + (*at - '0');
  return static_cast<int>(at - start);
}

// Takes the commonest kind of feature, such as 12:-0.25, off `text`; or else leaves it. With up to
// 15 digits both sides of the division are exact, so this gives the bits that from_chars would.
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

class LibsvmReader final : public PieceReader {
 public:
  explicit LibsvmReader(const ReadCall& read_call) : PieceReader(read_call), sides_(call()) {}

 private:
  Table ReadPiece() override {
    const bool is_first = first_line_ == 0;
    table_ = {.path = call().path,
              .advice = Cat("Weights come from ", call().path, ".weight, one a line.")};
    features_ = {.form = Form::kSparse, .row_starts = {0}};
    labels_ = TextColumn(',');
    qids_ = comments_ = TextColumn();
    queries_ = {};
    const bool is_last = !ReadRows();
    if (is_first && table_.num_rows > 0 && features_.ids.empty() &&
        labels_[0].find(',') != std::string_view::npos) {
      Fail(table_.At(0),
           "no line has an index:value pair, so this looks like CSV. Check data_config.format.");
    }
    if (is_first) RejectTitle();
    features_.count = table_.num_rows;
    table_.Add("features", std::move(features_));
    table_.Add("label", std::move(labels_));
    table_.Add("comment", std::move(comments_));
    if (has_qids_) table_.Add("qid", std::move(qids_));
    sides_.AddWeights(table_, is_last);
    return std::move(table_);
  }

  // False if the file ended. Only the next row can show that a query is over.
  bool ReadRows() {
    const bool keeps_queries = !call().eager || sides_.exist();
    for (bool is_full = false;;) {
      is_full = is_full || (table_.num_rows > 0 && PieceIsFull());
      if (is_full && (table_.queries.empty() || !keeps_queries)) return true;
      const auto line = file().NextLine();
      if (!line) return false;
      const std::string_view fields = LibsvmFields(*line);
      if (fields.empty()) continue;
      if (is_full && StartsQuery(fields)) {
        file().Unread();
        return true;
      }
      ParseRow(fields);
      const size_t hash = line->find('#', fields.size());
      comments_.Add(hash == std::string_view::npos ? "" : Trim(line->substr(hash + 1)));
      table_.lines.push_back(file().line());
      ++table_.num_rows;
    }
  }

  bool StartsQuery(std::string_view fields) {
    if (!has_qids_) return sides_.StartsQuery().value_or(true);
    fields.remove_prefix(std::min(fields.find("qid:"), fields.size()));
    return NextWord(fields) != Cat("qid:", qids_[table_.num_rows - 1]);
  }

  // A title of one word would pass for a row of a class of its own.
  void RejectTitle() const {
    if (table_.num_rows < 2 || features_.row_starts[1] > 0 || features_.ids.empty()) return;
    const auto is_number = [&](int row) { return Parse<double>(Split(labels_[row], ',')[0]); };
    for (int row = 1; row < table_.num_rows; ++row) {
      if (is_number(0) || !is_number(row)) return;
    }
    Fail(table_.At(0), "found only ", Quote(labels_[0]),
         ", but the other lines have a number for a label. ", kTitleAdvice);
  }

  void ParseRow(std::string_view text) {
    std::string label;
    std::string_view rest = text, word = NextWord(rest);
    // Several labels are joined by commas, which may have spaces after them.
    while (!word.empty() && word.find(':') == std::string_view::npos &&
           (label.empty() || label.back() == ',')) {
      label += word;
      word = NextWord(rest);
    }
    labels_.Add(label);
    JoinQuery(word);
    ParseFeatures(Trim(has_qids_ ? rest : text.substr(text.size() - rest.size() - word.size())));
  }

  // `word` is the one after the label.
  void JoinQuery(std::string_view word) {
    const bool has_qid = word.starts_with("qid:");
    if (first_line_ == 0) std::tie(first_line_, has_qids_) = std::pair(file().line(), has_qid);
    if (has_qid != has_qids_) {
      Fail(file().Here(), "this line has ", has_qid ? "a" : "no",
           " qid: after its label, unlike line ", first_line_, ". Give every line one, or none.");
    }
    if (has_qid) {
      qids_.Add(word.substr(4));
      table_.queries.push_back(queries_.Add(word.substr(4)));
    } else if (const std::optional<bool> starts = sides_.StartsQuery()) {
      table_.queries.push_back(table_.queries.empty() ? 0
                                                      : table_.queries.back() + (*starts ? 1 : 0));
      sides_.TakeRow();
    }
  }

  void ParseFeatures(std::string_view text) {
    const size_t first = features_.ids.size();
    bool rises = true;
    for (int index = 0, last = -1; !text.empty(); last = index) {
      float value = 0;
      if (!TakePlainFeature(text, index, value)) {
        std::tie(index, value) = ParseFeature(NextWord(text));
        text = Trim(text);
      }
      rises &= index > last;
      features_.ids.push_back(index);
      features_.values.push_back(value);
    }
    if (!rises) SortFeatures(first);
    if (features_.ids.size() >= std::numeric_limits<int>::max())
      Fail(file().Here(), "up to 2^31 values can be held at once. Set a shuffle_buffer.");
    if (features_.ids.size() > first)
      features_.width = std::max(features_.width, features_.ids.back() + 1);
    features_.row_starts.push_back(static_cast<int>(features_.ids.size()));
  }

  void SortFeatures(size_t first) {
    std::vector<Entry> entries;
    for (size_t i = first; i < features_.ids.size(); ++i)
      entries.emplace_back(features_.ids[i], features_.values[i]);
    std::ranges::sort(entries);
    if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::first);
        twice != entries.end()) {
      Fail(file().Here(), "feature ", twice->first, " is given twice. Keep one.");
    }
    for (size_t i = 0; i < entries.size(); ++i)
      std::tie(features_.ids[first + i], features_.values[first + i]) = entries[i];
  }

  using Entry = std::pair<int, float>;

  Entry ParseFeature(std::string_view word) {
    const size_t colon = word.find(':');
    const auto index = Parse<int64_t>(word.substr(0, colon));
    if (colon == std::string_view::npos || !index) {
      Fail(file().Here(), "found ", Quote(word),
           ", but needs index:value. A line reads `label qid:7 1:0.5 3:2`, ",
           "where qid is optional. ", file().line() == first_line_ ? kTitleAdvice : "");
    }
    if (*index < 0 || *index >= Graph::kMostWidth) {
      Fail(file().Here(), "feature index ", *index, " is out of range; indices run from 0 to ",
           Graph::kMostWidth - 1, ". Renumber or hash the features.");
    }
    const std::string_view text = word.substr(colon + 1);
    const std::optional<float> value = ParseFiniteFloat(text);
    if (!value) {
      Fail(file().Here(), "feature ", *index, " is ", Quote(text), ", but needs a finite number. ",
           text.find(',') == std::string_view::npos
               ? "Leave a missing value out."
               : "Use a decimal point, and spaces between features.");
    }
    return {static_cast<int>(*index), *value};
  }

  LibsvmSides sides_;
  int64_t first_line_ = 0;  // Of the first row.
  bool has_qids_ = false;

  // Of this piece.
  Table table_;
  Rows features_;
  TextColumn labels_;
  TextColumn qids_;
  TextColumn comments_;
  Vocabulary queries_;
};

const RegisterReader kLibsvm({.type = "libsvm", .open = OpenPieces<LibsvmReader>});

}  // namespace
}  // namespace paddle_mini
