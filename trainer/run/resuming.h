#pragma once

#include "model/model.h"
#include "trainer/run/run_folder.h"
#include "trainer/run/train.h"

// Whether a run may start in its folder, or resume the run that is there.

namespace paddle_mini {

// Fails if the folder has a run or a model that the options do not allow to be replaced.
void RequireFreeFolder(const RunFolder& folder, const Config& config, const TrainOptions& options);

// Loads the folder's checkpoint into `run`, and returns its model. It throws ChangedRun if the
// config cannot continue that run.
Model ResumeCheckpoint(const RunFolder& folder, const Config& config, const TrainOptions& options,
                       Device& device, RunState& run);

[[noreturn]] void RejectCheckpoint(const RunFolder& folder);

}  // namespace paddle_mini
