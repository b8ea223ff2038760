#pragma once

#include <ostream>
#include <vector>

#include "model/model.h"
#include "paddle_mini/base/stopwatch.h"
#include "trainer/callback.h"

namespace paddle_mini {

// Thrown once a run has stopped on request, and saved where it was.
class Interrupted : public Error {
 public:
  using Error::Error;
};

struct TrainOptions {
  bool overwrite = false;                 // Whether a model in save_dir may be replaced.
  std::ostream* log = nullptr;            // For progress and notes.
  int terminal_columns = 0;               // The width of `log`, if it is a terminal.
  std::vector<Callback*> callbacks = {};  // Run after the pass is tested, and before it is saved.
  bool resume = false;  // Whether to resume from the checkpoint in save_dir, if there is one.
  std::function<bool()> interrupted = {};  // Asked after each batch, and often in other work.
  // Gives the table for train_data, valid_data or test_data, in place of reading a file; or else
  // nothing, if the path is a file's.
  std::function<std::optional<Table>(const std::string& path)> read = {};
  Ranks* ranks = &Ranks::Alone();  // All call Train. Only the first logs and saves.
  // The seconds by which checkpoints are spaced out.
  std::function<double()> clock = [watch = Stopwatch()] { return watch.seconds(); };
  std::function<void(const std::string&)> warn = {};  // Gets each warning that `log` does.
};

// Does all that `paddle_mini train` does, on `device`; `host` has the threads that gather batches.
// Returns the report of the pass whose model was kept.
PassReport Train(const Config& config, Device& device, CpuDevice& host,
                 const TrainOptions& options = {});

}  // namespace paddle_mini
