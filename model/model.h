#pragma once

#include <optional>

#include "data/io/source.h"
#include "data/recommender/interactions.h"

namespace paddle_mini {

// All that it takes to go from a data file to predictions.
struct Model {
  Config config;
  FittedFeeds feeds;
  Network network;
  Weights weights = {};
  std::optional<Interactions> interactions = {};  // Only a recommender has these.
};

// A model that has no weights yet, fitted to `table` or, if it is the first piece of one, to
// `stream`. A recommender's side features are joined to the table.
Model FitModel(const Config& config, Graph graph, Table& table, Device& device,
               Stream* stream = nullptr, const CpuDevice& host = CallerOnly());

// The config's train_data, held or streamed as the config asks.
Source OpenTrainingData(const Config& config, const Graph& graph,
                        const CpuDevice& host = CallerOnly(), Ranks& ranks = Ranks::Alone());

// Data to measure a model on.
Source OpenTestData(const Model& model, const std::string& name,
                    const CpuDevice& host = CallerOnly(), Ranks& ranks = Ranks::Alone());

// Encodes what `targets` are computed from.
Dataset Encode(const Model& model, Table table, const std::vector<int>& targets, Purpose purpose,
               const CpuDevice& host = CallerOnly(), std::span<const FeedIndex> indices = {});

// The same, for many pieces.
std::function<Dataset(Table)> PieceEncoder(const Model& model, std::vector<int> targets,
                                           Purpose purpose, const CpuDevice& host = CallerOnly());

}  // namespace paddle_mini
