#pragma once

#include "proto/run_state.pb.h"
#include "trainer/run/callbacks/best_pass.h"
#include "trainer/run/callbacks/consensus.h"
#include "trainer/run/callbacks/save_schedule.h"
#include "trainer/run/run_log.h"
#include "trainer/trainer.h"

namespace paddle_mini {

// Writes all of a run's files. Between saves, the best pass's weights wait in memory. A save stages
// their model, writes the checkpoint, and only then gives the model its name and syncs the logs. So
// wherever a run is killed, the checkpoint that it leaves can be matched with its model and logs.
//
// Only the rank that writes reads the clock. The others need not agree with it, because a save
// between passes asks nothing of them.
class Checkpointer final : public Callback {
 public:
  struct Parts {
    const Model& model;
    const RunFolder& folder;
    RunLog& log;
    SaveSchedule& schedule;
    RunState& run;
    Trainer& trainer;
    const BestPass& best;
    const Consensus& consensus;
    CpuDevice& host;
    bool saves_model;  // False for a fit that a refit follows.
    bool writes;       // False on all ranks but the first.
  };

  explicit Checkpointer(Parts parts) : parts_(std::move(parts)) {}

  // Finishes the save that left the checkpoint, and undoes what its run wrote after that.
  void CatchUp();

  // For a pass that was stopped while it was measured: saves it for --resume to measure, and
  // throws.
  [[noreturn]] void BreakOffAfter(const TrainState& state);

  // For a run that has failed: writes its best pass, if that is unsaved and can be written.
  void RescueModel() noexcept;

  void OnBatchEnd(TrainState& state) override;
  void OnPassEnd(TrainState& state) override;

 private:
  bool IsDue(const TrainState& state) const;
  double BytesToSave() const;
  void Save();
  [[noreturn]] void ReportStop(const TrainState& state) const;
  void PublishStagedModel() const;
  void CopyWeights();
  bool HoldsKeptPass() const;

  Parts parts_;
  const Weights* unsaved_ = nullptr;  // The best pass's, if no file has them.
  Weights copy_;                      // On the host.
};

}  // namespace paddle_mini
