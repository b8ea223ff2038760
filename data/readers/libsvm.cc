// libsvm and LETOR text: `label qid:7 1:0.5 3:1e-3 # comment`. docs/data.md has the details.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include "data/finite_float.h"
#include "data/input_file.h"
#include "data/reader.h"
#include "paddle_mini/graph.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kTitleAdvice = "Start a title with #, or give --set=skip_rows=1.";

class LibsvmParser {
 public:
  explicit LibsvmParser(const ReadCall& call) : file_(call), table_{.path = call.path} {}

  Table Parse() {
    while (const auto line = file_.NextLine()) {
      const size_t hash = std::min(line->find('#'), line->size());
      const std::string_view fields = Trim(line->substr(0, hash));
      if (fields.empty()) continue;
      ParseRow(fields);
      comments_.Add(Trim(line->substr(std::min(hash + 1, line->size()))));
      table_.lines.push_back(file_.line());
      ++table_.num_rows;
    }
    if (table_.num_rows > 0 && features_.ids.empty() &&
        labels_[0].find(',') != std::string_view::npos) {
      Fail(table_.At(0),
           "no line has an index:value pair, so this looks like CSV. Check data_config.format.");
    }
    RejectTitle();
    features_.count = table_.num_rows;
    table_.Add("features", std::move(features_));
    table_.Add("label", std::move(labels_));
    table_.Add("comment", std::move(comments_));
    if (!table_.queries.empty()) table_.Add("qid", std::move(qids_));
    return std::move(table_);
  }

 private:
  // A title of one word would pass for a row of a class of its own.
  void RejectTitle() const {
    if (table_.num_rows < 2 || features_.row_starts[1] > 0 || features_.ids.empty()) return;
    const auto is_number = [&](int row) {
      return paddle_mini::Parse<double>(Split(labels_[row], ',')[0]);
    };
    for (int row = 1; row < table_.num_rows; ++row) {
      if (is_number(0) || !is_number(row)) return;
    }
    Fail(table_.At(0), "found only ", Quote(labels_[0]),
         ", but the other lines have a number for a label. ", kTitleAdvice);
  }

  void ParseRow(std::string_view text) {
    std::string label;
    std::string_view word = NextWord(text);
    // Several labels are joined by commas, which may have spaces after them.
    while (!word.empty() && word.find(':') == std::string_view::npos &&
           (label.empty() || label.back() == ',')) {
      label += word;
      word = NextWord(text);
    }
    labels_.Add(label);

    const bool has_qid = word.starts_with("qid:");
    if (table_.num_rows > 0 && has_qid == table_.queries.empty()) {
      Fail(file_.Here(), "this line has ", has_qid ? "a" : "no",
           " qid: after its label, unlike line ", table_.lines[0],
           ". Give every line one, or none.");
    }
    if (has_qid) {
      qids_.Add(word.substr(4));
      const auto next_number = static_cast<int>(query_numbers_.size());
      table_.queries.push_back(
          query_numbers_.try_emplace(std::string(word.substr(4)), next_number).first->second);
      word = NextWord(text);
    }

    entries_.clear();
    for (; !word.empty(); word = NextWord(text)) entries_.push_back(ParseFeature(word));
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    if (const auto twice = std::ranges::adjacent_find(entries_, {}, &Entry::first);
        twice != entries_.end()) {
      Fail(file_.Here(), "feature ", twice->first, " is given twice. Keep one.");
    }
    if (features_.ids.size() + entries_.size() >= std::numeric_limits<int>::max()) {
      Fail(file_.Here(), "a file may hold up to 2^31 values. Train on a part of it.");
    }
    for (const auto& [index, value] : entries_) {
      features_.ids.push_back(index);
      features_.values.push_back(value);
      features_.width = std::max(features_.width, index + 1);
    }
    features_.row_starts.push_back(static_cast<int>(features_.ids.size()));
  }

  using Entry = std::pair<int, float>;

  Entry ParseFeature(std::string_view word) const {
    const size_t colon = word.find(':');
    const auto index = paddle_mini::Parse<int64_t>(word.substr(0, colon));
    if (colon == std::string_view::npos || !index) {
      Fail(file_.Here(), "found ", Quote(word),
           ", but needs index:value. A line reads `label qid:7 1:0.5 3:2`, ",
           "where qid is optional. ", table_.num_rows == 0 ? kTitleAdvice : "");
    }
    if (*index < 0 || *index >= Graph::kMostWidth) {
      Fail(file_.Here(), "feature index ", *index, " is out of range; indices run from 0 to ",
           Graph::kMostWidth - 1, ". Renumber or hash the features.");
    }
    const std::string_view text = word.substr(colon + 1);
    const std::optional<float> value = ParseFiniteFloat(text);
    if (!value) {
      Fail(file_.Here(), "feature ", *index, " is ", Quote(text), ", but needs a finite number. ",
           text.find(',') == std::string_view::npos
               ? "Leave a missing value out."
               : "Use a decimal point, and spaces between features.");
    }
    return {static_cast<int>(*index), *value};
  }

  InputFile file_;
  Table table_;
  Rows features_{.form = Form::kSparse, .row_starts = {0}};
  TextColumn labels_{','};
  TextColumn qids_;
  TextColumn comments_;
  std::unordered_map<std::string, int> query_numbers_;
  std::vector<Entry> entries_;
};

// LightGBM's convention: x.train.query beside x.train. Either may be gzipped.
std::optional<std::string> FileBeside(const std::string& path, std::string_view suffix) {
  const std::string stem = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
  for (const std::string& name : {Cat(path, suffix), Cat(stem, suffix), Cat(stem, suffix, ".gz")}) {
    if (std::error_code ignored; std::filesystem::exists(name, ignored)) return name;
  }
  return std::nullopt;
}

void ReadQuerySizes(const std::string& path, const std::string& encoding, Table& table) {
  InputFile file(path, encoding);
  int64_t total = 0;
  for (int query = 0; const auto line = file.NextLine();) {
    if (Trim(*line).empty()) continue;
    const int size = Parse<int>(Trim(*line)).value_or(-1);
    if (size < 0)
      Fail(file.Here(), "found ", Quote(*line), ", but needs the number of rows in one query.");
    total += size;
    if (total <= table.num_rows && size > 0) table.queries.resize(total, query++);
  }
  if (total != table.num_rows) {
    Fail(path, ": its query sizes add up to ", total, ", but ", table.path, " has ",
         Count(table.num_rows, "row"), ". Check that the two files belong together.");
  }
}

void ReadWeights(const std::string& path, const std::string& encoding, Table& table) {
  InputFile file(path, encoding);
  TextColumn weights;
  while (const auto line = file.NextLine()) {
    const std::string_view weight = Trim(*line);
    if (weight.empty()) continue;
    if (const float value = Parse<float>(weight).value_or(NAN);
        !std::isfinite(value) || value < 0) {
      Fail(file.Here(), "found ", Quote(weight),
           ", but needs one row's weight, a number from 0 up.");
    }
    weights.Add(weight);
  }
  if (!table.queries.empty() && weights.size() == std::ranges::max(table.queries) + 1) {
    const TextColumn by_query = std::exchange(weights, TextColumn());
    for (const int query : table.queries) weights.Add(by_query[query]);
  }
  if (weights.size() != table.num_rows) {
    Fail(path, ": it has ", Count(weights.size(), "weight"), ", but ", table.path, " has ",
         Count(table.num_rows, "row"), ". Give each row one, or each query.");
  }
  table.Add("weight", std::move(weights));
}

Table ReadLibsvm(const ReadCall& call) {
  const std::string& path = call.path;
  Table table = LibsvmParser(call).Parse();
  if (const auto sizes = FileBeside(path, ".query"); sizes && table.queries.empty())
    ReadQuerySizes(*sizes, call.config.encoding(), table);
  if (const auto weights = FileBeside(path, ".weight"))
    ReadWeights(*weights, call.config.encoding(), table);
  table.advice = Cat("Weights come from ", path, ".weight, one a line.");
  return table;
}

const RegisterReader kLibsvm({"libsvm", ReadLibsvm});

}  // namespace
}  // namespace paddle_mini
