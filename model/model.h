#pragma once

#include <optional>

#include "data/features/reading.h"
#include "data/io/split.h"
#include "data/recommender/pair_preprocessor.h"

namespace paddle_mini {

// All that it takes to go from a table to predictions.
struct Model {
  Config config;
  FittedFeeds feeds;
  Network network;
  Weights weights = {};
  Schema schema = {};
  std::optional<Interactions> interactions = {};  // Only a recommender has these.
};

// What all of the training data decides, before any is held out.
struct Blueprint {
  Config config;  // With the data's own columns, and a layer for its weights if it has those.
  Graph graph;
  Reading reading;
  SideTables sides;
};

// The config's train_data, in memory or streamed, as the config asks.
Source OpenTrainingData(const Config& config, const Graph& graph,
                        const CpuDevice& host = CallerOnly(), Ranks& ranks = Ranks::Alone());

// It prepares `data` as InferReading does. `earlier` is the schema of the model to fine-tune.
Blueprint DrawBlueprint(const Config& config, Source& data, const Schema* earlier,
                        const CpuDevice& host);

// Holds out the config's valid_share. Training keeps a row of each class, user and item.
HeldOut HoldOut(const Blueprint& blueprint, const Source& data);

// A model that has no weights yet, fitted to some or all of that data.
Model FitModel(const Blueprint& blueprint, Source& data, Device& device, const CpuDevice& host,
               Notes* notes = nullptr);

// Both steps, for a caller that holds nothing out.
Model FitModel(const Config& config, Source& data, Device& device,
               const CpuDevice& host = CallerOnly());

// Data to measure a model on.
Source OpenTestData(const Model& model, const std::string& name,
                    const CpuDevice& host = CallerOnly(), Ranks& ranks = Ranks::Alone());

// What that does once the rows are read, for a caller that has them in memory.
void PrepareTestData(const Model& model, Source& source);

// The model's preprocessor for what `targets` are computed from. It borrows the model.
std::shared_ptr<const Preprocessor> PreprocessorOf(const Model& model,
                                                   const std::vector<int>& targets,
                                                   Purpose purpose = Purpose::kTesting);

}  // namespace paddle_mini
