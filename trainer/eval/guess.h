#pragma once

#include "model/model.h"
#include "trainer/eval/evaluator_choice.h"

namespace paddle_mini {

// The same scores for every row, made from what the training labels were.
struct Guess {
  std::string method;
  std::vector<float> scores;
  // Whether a random amount from -1 to 1 is added to each row's scores. That orders the rows at
  // random, and changes no row's class.
  bool has_noise = false;

  // Nothing if the labels' feed says too little for a guess of that width.
  static std::optional<Guess> For(const EvaluatorChoice& choice, const FittedFeed& labels,
                                  int width);
};

}  // namespace paddle_mini
