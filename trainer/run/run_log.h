#pragma once

#include <cstdio>
#include <memory>

#include "proto/run_state.pb.h"
#include "trainer/run/board_log.h"
#include "trainer/run/run_folder.h"

namespace paddle_mini {

// A run's metrics.jsonl and TensorBoard log. They grow with each pass, but are synced only after a
// checkpoint. That holds the passes since the last sync, so a resumed run can restore lines that
// were lost, and drop those that it is about to repeat.
class RunLog {
 public:
  RunLog(const RunFolder& folder, RunState& run)
      : path_(folder.metrics()), board_(folder.path()), run_(run) {}

  // Leaves an earlier run's logs as they are until the first Commit.
  void HoldBack() { is_held_back_ = true; }
  bool is_held_back() const { return is_held_back_; }

  // Puts a pass in the run's state, for the next Write or Commit.
  void Add(const PassReport& report);
  void Write();

  // Call it once a checkpoint is on the disk.
  void Commit();

  // For a resumed run: whether the file has all of the checkpoint's passes; and making the logs end
  // with those.
  bool HasRecentLines() const { return RestOfFile().starts_with(RecentLines()); }
  void CatchUp();

  void Remove() const;

 private:
  // Adds the passes that the logs lack. The first call cuts off whatever else follows.
  void WriteRest(bool sync);
  std::string RecentLines() const;
  std::string RestOfFile() const;

  std::string path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  BoardLog board_;
  RunState& run_;
  bool is_held_back_ = false;
  int written_ = 0;  // Of the run's recent passes.
  uint64_t written_bytes_ = 0;
};

}  // namespace paddle_mini
