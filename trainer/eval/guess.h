#pragma once

#include "trainer/eval/evaluator_choice.h"
#include "trainer/eval/label_summary.h"

namespace paddle_mini {

// A constant prediction, made from the training labels.
struct Guess {
  std::string method;
  std::vector<float> scores;
  // Whether a random amount from -1 to 1 is added to each row's scores. That orders the rows at
  // random, and changes no row's class.
  bool has_noise = false;

  // For an evaluator that takes so many scores a row. `label` is the data layer of its labels.
  static std::optional<Guess> For(const EvaluatorChoice& choice, const DataSlot& label,
                                  const LabelSummary& summary, int width);
};

}  // namespace paddle_mini
