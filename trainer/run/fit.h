#pragma once

#include "trainer/run/callbacks/save_schedule.h"
#include "trainer/run/run_data.h"
#include "trainer/run/run_log.h"

// A fit trains one model on one split of the data. A run has one, and a second if it refits.
namespace paddle_mini {

// What the fits of a run share.
struct RunParts {
  const Config& config;
  const TrainOptions& options;
  CpuDevice& host;
  const std::string& machine;  // Such as "2 threads".
  const RunFolder& folder;
  RunState& run;
  RunLog& log;
  SaveSchedule& schedule;
  RunNotes& notes;
  StatusLine& line;
  RunData& data;
};

struct FitPlan {
  std::optional<Model> resumed;  // The checkpoint's model, if this fit resumes from it.
  Source rows;
  Source held_out;
  bool saves_model;  // False for a fit that a refit follows.
};

// Returns the report of the pass that was kept.
PassReport RunFit(const RunParts& parts, FitPlan plan);

}  // namespace paddle_mini
