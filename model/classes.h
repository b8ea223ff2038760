#pragma once

#include "model/model.h"

// Which class a model's scores are for.
namespace paddle_mini {

// For labels of two classes: the one that a single score, or the last of two, is for.
std::optional<std::string> PositiveClassOf(const FittedFeed& feed, InputKind kind);

// What the scores of a node are for.
struct ClassNames {
  std::vector<std::string>
      names;      // Of every id that the node can choose; unnamed ones are numbers.
  int count = 0;  // How many are classes that it was trained on.
  std::optional<std::string> positive = {};
};
ClassNames ClassNamesOf(const Model& model, int node);

// Fails if the config names a positive_class that is not that of any of the model's labels.
void RequirePositiveClass(const Model& model);

// A line for people about each label that has named classes.
std::string DescribeClasses(const Model& model);

}  // namespace paddle_mini
