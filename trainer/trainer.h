#pragma once

#include <span>

#include "model/model.h"
#include "paddle_mini/base/stopwatch.h"
#include "proto/run_state.pb.h"
#include "trainer/callback.h"
#include "trainer/divergence.h"
#include "trainer/eval/meter.h"
#include "trainer/gradient_exchange.h"
#include "trainer/optim/optimizer.h"
#include "trainer/optim/weight_average.h"
#include "trainer/slices.h"

namespace paddle_mini {

// The loop over passes and batches. It only trains: testing, logging and saving are callbacks.
class Trainer {
 public:
  Trainer(Model& model, Batches& batches, Ranks& ranks);

  // Callbacks are called in the order given.
  void Run(std::span<Callback* const> callbacks);

  // For a callback, after a batch or a pass: calls `save` with where the loop is, unless training
  // has diverged. The pass's clock stands still meanwhile.
  void Snapshot(const std::function<void(const LoopState&)>& save);
  // Where the loop was after the last batch of the pass that has just ended.
  const LoopState& after_last_batch() const { return after_last_batch_; }

  // Makes Run resume from there. False if that is not a valid position in this loop.
  bool Restore(const LoopState& loop);
  std::deque<Matrix>& optimizer_states() { return optimizer_.states(); }

  // What this rank has sent to the others in a step, on average.
  double BytesOfStep() const;

 private:
  void RunPass();
  void Step();
  void StepWithOthers(bool has_samples);
  void Update();
  View<const double> objective() const {
    return exchange_ ? exchange_->objective() : meter_.objective();
  }
  uint64_t KeyOf(std::string_view purpose, int64_t index) const;
  void RequireFinite(bool check_weights);
  void Notify(void (Callback::*event)(TrainState&));

  Model& model_;
  Batches& batches_;
  Ranks& ranks_;
  const double mean_weight_;  // Of a sample.
  Slices slices_;
  Meter& meter_;
  Workspace& workspace_;
  Optimizer optimizer_;
  WeightAverage average_;
  DivergenceWatch divergence_;
  std::optional<GradientExchange> exchange_;
  Position position_;
  LoopState after_last_batch_;
  int64_t batches_before_ = 0;  // Those of the run that this one resumes.
  Stopwatch watch_;
  double seconds_before_ = 0;  // This pass's, from before `watch_` started.
  TrainState state_;
  std::span<Callback* const> callbacks_;
};

}  // namespace paddle_mini
