#pragma once

#include "data/io/line_parser.h"
#include "data/readers/libsvm_weights.h"
#include "data/table.h"

namespace paddle_mini {

constexpr std::string_view kLibsvmTitleAdvice = "Start a title with #, or give --set=skip_rows=1.";

constexpr std::string_view kLibsvmWeightAdvice =
    " If the lines start with label:weight, give the first label a sign, as in +1:0.5.";

// A line without its comment. It is a row unless it is empty.
inline std::string_view LibsvmFields(std::string_view line) {
  return Trim(line.substr(0, line.find('#')));
}

// Parses libsvm's lines, each on its own. Grouping them into queries is left to the reader.
class LibsvmRows final : public LineParser {
 public:
  explicit LibsvmRows(const std::string& path) : path_(path) {}

  void Add(std::string_view line, int64_t number) override;
  bool CanFork() const override { return first_line_ > 0; }
  std::unique_ptr<LineParser> Fork() const override;
  bool Join(LineParser& fork) override;

  int size() const { return features_.count; }
  bool has_qids() const { return has_qids_; }
  const TextColumn& qids() const { return qids_; }

  // It is set before the first row.
  void set_weights(LibsvmWeights weights) { weights_ = weights; }
  const LibsvmWeights& weights() const { return weights_; }

  // The rows since the last call.
  Table TakeTable();

 private:
  using Entry = std::pair<int, float>;

  void ParseRow(std::string_view text);
  bool IsWeightedLabel(std::string_view label, std::string_view word, std::string_view rest) const;
  void ParseWeight(std::string_view word, bool is_expected);
  void ParseQid(std::string_view word);
  void ParseFeatures(std::string_view text);
  Entry ParseFeature(std::string_view word) const;
  void SortFeatures(size_t first);
  std::string Here() const { return Cat(path_, ":", line_, ": "); }

  const std::string& path_;
  int64_t first_line_ = 0;  // Of the file's first row.
  bool has_qids_ = false;
  LibsvmWeights weights_;
  int64_t line_ = 0;
  bool has_label_ = false;  // That line.

  Rows features_{.form = Form::kSparse, .row_starts = {0}};
  TextColumn labels_{','};
  TextColumn qids_;
  TextColumn weight_cells_;
  TextColumn comments_;
  std::vector<int64_t> lines_;
};

}  // namespace paddle_mini
