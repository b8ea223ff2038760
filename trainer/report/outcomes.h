#pragma once

#include "model/model.h"

namespace paddle_mini {

// Each row's prediction beside its label, for a task of classes or of one number.
struct Outcomes {
  enum class Kind { kNumbers, kTwoClasses, kClasses, kLabelSets };

  struct Row {
    int row;          // In the table. A cell that is a sequence has an outcome for each step.
    float label;      // A class's id, or a number in the data's own units.
    float predicted;  // The same. Of a set, this is the best label, and `label` is it or another.
    float score;      // Of the positive class if there are two, and otherwise of `predicted`.
  };

  Kind kind;
  std::string column;        // The label's.
  bool gives_probabilities;  // Otherwise the scores are margins, or there are none.
  std::vector<std::string> classes = {};
  std::vector<Row> rows = {};  // Those that have a label that the model knows.
};

// For the predictions of `node`; or nothing if they are of another kind, as a ranker's are.
std::optional<Outcomes> FindOutcomes(const Model& model, int node, Table table, CpuDevice& host);

}  // namespace paddle_mini
