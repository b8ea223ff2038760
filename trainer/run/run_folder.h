#pragma once

#include <string>
#include <vector>

#include "paddle_mini/config/config.h"
#include "proto/run_state.pb.h"

namespace paddle_mini {

// A run's save_dir, locked against other runs for as long as this lives. The system releases it
// however the process ends, so there is never a stale lock to remove.
class RunFolder {
 public:
  // A rank that does not write only learns the names.
  RunFolder(const Config& config, bool writes);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  // Removes the folders that it made, if nothing was written to them.
  ~RunFolder();

  const std::string& path() const { return path_; }
  std::string model() const;
  std::string checkpoint() const;
  // Holds the checkpoint's model for as long as model() holds another.
  std::string staged_model() const { return In("checkpoint.best.pmodel"); }
  std::string metrics() const;
  // Holds an earlier run's model from this one's first checkpoint until it has a model of its own.
  std::string replaced_model() const { return In("replaced.pmodel"); }

  void RequireWritable() const;
  void SetModelAside() const;

  // Whether the model that goes with the run's checkpoint is here, and whole.
  bool HasModelOf(const RunState& run) const;

 private:
  std::string In(const std::string& name) const;

  std::string path_;
  std::string where_;
  std::vector<std::string> made_;  // Innermost first.
  int lock_ = -1;
};

bool Exists(const std::string& path);

}  // namespace paddle_mini
