#pragma once

#include "proto/run_state.pb.h"
#include "trainer/board_log.h"
#include "trainer/callbacks/best_pass.h"
#include "trainer/callbacks/consensus.h"
#include "trainer/run_folder.h"
#include "trainer/trainer.h"

namespace paddle_mini {

// Writes all of a run's files. The checkpoint comes first and the pass's line of metrics.jsonl
// last, so wherever a run is killed, its resumption can tell what is missing and write that again.
class Checkpointer final : public Callback {
 public:
  struct Parts {
    const Model& model;
    const RunFolder& folder;
    BoardLog& board;
    RunState& run;
    Trainer& trainer;
    const BestPass& best;
    bool saves_model;  // False for a fit that a refit follows.
    const Consensus& consensus;
    bool writes;  // False on all ranks but the first.
  };

  explicit Checkpointer(Parts parts) : parts_(std::move(parts)) {}

  // Writes what the run that left the checkpoint did not get to.
  void CatchUp();

  void OnBatchEnd(TrainState& state) override;
  void OnPassEnd(TrainState& state) override;

 private:
  void Save();
  void Publish();
  bool HoldsKeptPass() const;
  std::string LastLine() const;

  Parts parts_;
};

}  // namespace paddle_mini
