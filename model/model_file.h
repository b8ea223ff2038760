#pragma once

#include <deque>
#include <string>

#include "model/model.h"

// docs/formats.md gives the layout.

namespace paddle_mini {

constexpr const char* kModelFileName = "model.pmodel";
constexpr const char* kCheckpointFileName = "checkpoint.pmodel";
constexpr const char* kMetricsFileName = "metrics.jsonl";

// The model file of a run's folder. Any other path is returned as it is.
std::string ModelFileIn(const std::string& path);

// Replaces the file in one step, so a failure leaves the earlier one whole.
void SaveModel(const Model& model, const std::string& path);

// The same, with other weights than the model's own. `what` names the file in messages. Returns its
// checksum.
uint64_t SaveWeightsAsModel(const Model& model, const Weights& weights, const std::string& path,
                            const std::string& what);

// The checksum that a model file ends with, unverified; or nothing if there is no such file.
std::optional<uint64_t> ChecksumOf(const std::string& path);

// `path` is a model file, a checkpoint, or a folder that holds a model file.
Model LoadModel(const std::string& path, Device& device);

// Whether LoadModel is the reader for what is at `path`.
bool IsModelFile(const std::string& path);

// A checkpoint is a model file with two things more: a serialised RunState, and the optimiser's
// state. That is read last, once there is an optimiser to hold it.
struct Checkpoint {
  Model model;
  std::string run;
};

void SaveCheckpoint(const Model& model, const std::string& run, const std::deque<Matrix>& states,
                    const std::string& path);
Checkpoint LoadCheckpoint(const std::string& path, Device& device);
void LoadOptimizerState(const std::string& path, std::deque<Matrix>& states);

// The config without its paths, or other settings that say only where and for how long a run
// happens.
TrainerConfig WithoutPathsOrRunSettings(TrainerConfig config);

}  // namespace paddle_mini
