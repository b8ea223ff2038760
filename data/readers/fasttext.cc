// fastText's lines: `__label__a __label__b some words`, with the labels anywhere in the line.

#include <algorithm>
#include <utility>

#include "data/features/class_key.h"
#include "data/reader.h"

namespace paddle_mini {
namespace {

class FastTextRows final : public LineParser {
 public:
  int size() const { return labels_.size(); }

  void Add(std::string_view line, int64_t number) override {
    // A no-break space after a label would make the words part of it.
    spaced_ = line;
    for (size_t at = 0; (at = spaced_.find("\xc2\xa0", at)) != std::string::npos;)
      spaced_[at] = spaced_[at + 1] = ' ';
    std::string_view rest = Trim(spaced_);
    if (rest.empty()) return;
    label_.clear();
    text_.clear();
    for (std::string_view word; !(word = NextWord(rest)).empty();) {
      const bool is_label = word.starts_with(kLabelPrefix);
      std::string& cell = is_label ? label_ : text_;
      if (!cell.empty()) cell += ' ';
      cell += word.substr(is_label ? kLabelPrefix.size() : 0);
    }
    labels_.Add(label_);
    texts_.Add(text_);
    lines_.push_back(number);
  }

  bool CanFork() const override { return true; }
  std::unique_ptr<LineParser> Fork() const override { return std::make_unique<FastTextRows>(); }

  bool Join(LineParser& fork) override {
    const auto& later = static_cast<FastTextRows&>(fork);
    labels_.AddAll(later.labels_);
    texts_.AddAll(later.texts_);
    lines_.insert(lines_.end(), later.lines_.begin(), later.lines_.end());
    return true;
  }

  Table TakeTable(const std::string& path) {
    Table table{.path = path, .num_rows = size(), .lines = std::move(lines_)};
    table.Add("label", std::move(labels_));
    table.Add("text", std::move(texts_));
    return table;
  }

 private:
  TextColumn labels_{' '};
  TextColumn texts_;
  std::vector<int64_t> lines_;
  std::string spaced_, label_, text_;  // Of one line.
};

class FastTextReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    const int64_t lines_before = file().line();
    FastTextRows rows;
    while (ParseLines(rows) && rows.size() == 0) continue;
    Table table = rows.TakeTable(call().path);
    if (table.num_rows > 0 && std::exchange(is_first_, false) && table.Text("label", "")[0].empty())
      RejectJsonLine(table.Text("text", "")[0], table.At(0));
    table.notes.AddCount(table.path + ": skipped ", file().line() - lines_before - table.num_rows,
                         "blank line", ".");
    return table;
  }

  bool is_first_ = true;
};

const RegisterReader kFastText({.type = "fasttext", .open = OpenPieces<FastTextReader>});

}  // namespace
}  // namespace paddle_mini
