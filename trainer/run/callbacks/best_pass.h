#pragma once

#include "paddle_mini/config/config.h"
#include "trainer/callback.h"

namespace paddle_mini {

// Tracks the first pass that is best on validation data, or without any the latest, and stops the
// run when the config's patience runs out.
class BestPass final : public Callback {
 public:
  // `so_far` is the best pass of the run that this one resumes.
  BestPass(const Config& config, PassReport so_far) : config_(config), best_(std::move(so_far)) {}

  const PassReport& report() const { return best_; }
  // The one of a pass's validation metrics that it is judged by.
  const Metric& Judged(const PassReport& report) const;
  bool IsOutOfPatience(int passes_done) const;

  void OnPassEnd(TrainState& state) override;

 private:
  bool IsBeatenBy(const PassReport& report) const;

  const Config& config_;
  PassReport best_;
};

}  // namespace paddle_mini
