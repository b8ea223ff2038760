#pragma once

#include "model/model.h"

// A column or a file of weights applies whether or not the config has a layer for it.
namespace paddle_mini {

// Gives the config such a layer, if the table has weights that none reads.
void FeedRowWeights(const Table& table, Config& config);

// Whether its samples are sequences, as a tagger's are. A ranker scores each row of a query on its
// own, and a recommender makes its own sequences.
bool ReadsWholeSequences(const Graph& graph);

// The sample weights of training data, once the config has its weight layer.
Weighing WeighingOf(const Config& config, const Graph& graph, const Table& table);

// The same in test data. A config's own weight layer is left to its evaluators, as in legacy.
Weighing WeighingOf(const Model& model, const Table& table);

// For test data that has weights where the training data had none: a model that reads them. It has
// no parameter values, as it is run with those of the original.
std::optional<Model> WithRowWeights(const Model& model, const Table& table);

// The mean weight of a training sample, by which the cost is a weighted mean; or else 1.
double MeanRowWeight(const Model& model);

}  // namespace paddle_mini
