#pragma once

#include <string>
#include <string_view>

namespace paddle_mini {

constexpr std::string_view kLibsvmCost = "cost:";

// How a libsvm file's lines give weights. It is settled by the first lines, because every piece
// needs the same columns, and because `1:0.5` alone could be label:weight or index:value.
struct LibsvmWeights {
  static constexpr size_t kBytesToSettle = 1 << 20;

  bool as_cost = false;         // SVMlight's `1 cost:0.5 3:1`.
  bool after_label = false;     // XGBoost's `1:0.5 3:1`.
  bool has_label_sets = false;  // So a row may have no label.

  static LibsvmWeights Of(std::string_view first_lines);

  bool exist() const { return as_cost || after_label; }
};

// What a line's first word with a colon is, if no label is complete before it.
enum class LibsvmStart {
  kOther,     // No weight: qid:, cost:, or something that is not a:number.
  kEither,    // index:value, or label:weight.
  kRepeated,  // The same, but as an index it would come twice in the line.
  kWeighted,  // It cannot be index:value, as in `-1:0.5`, or before qid:.
};

// Moves the words before the first colon to `label`, if they are one label or several with commas,
// which may have spaces after them. Returns the next word, which it also takes off `text`.
std::string_view TakeLibsvmLabel(std::string_view& text, std::string& label);

// Takes the results of TakeLibsvmLabel.
LibsvmStart LibsvmStartOf(std::string_view label, std::string_view word, std::string_view rest);

}  // namespace paddle_mini
