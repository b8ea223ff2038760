#pragma once

#include <functional>
#include <memory>

#include "paddle_mini/distributed/ranks.h"
#include "paddle_mini/graph/network.h"
#include "paddle_mini/registry.h"
#include "trainer/eval/metrics.h"

namespace paddle_mini {

struct PassReport {
  int pass = 0;              // From 1.
  double train_seconds = 0;  // Shuffling, batching and updates; not loading, testing or saving.
  bool refit = false;        // It retrains from scratch on all the data, after early stopping.
  Metrics train = {};
  Metrics valid = {};  // These two are empty without such data.
  Metrics test = {};

  // A line of metrics.jsonl.
  std::string ToJson() const;
};

// A run in progress, as its callbacks see it.
struct TrainState {
  const Network& network;
  Weights& weights;
  int num_passes;
  int num_batches;  // In a pass.
  int64_t num_samples;
  Share rank;     // Under mpirun every rank runs the callbacks. Let only the first write files.
  int batch = 0;  // From 1, in this pass.
  int64_t samples_done = 0;
  double learning_rate = 0;
  // Filled in as a pass ends; a callback sees what those before it added.
  PassReport report = {};
  // The mean cost of this pass so far. It waits for the device, so call it sparingly.
  std::function<double()> running_cost = {};
  // Set this to end the run. A pass that is cut short still gets its OnPassEnd.
  bool stop = false;
};

class Callback {
 public:
  virtual ~Callback() = default;
  virtual void OnTrainBegin(TrainState& /*state*/) {}
  virtual void OnPassBegin(TrainState& /*state*/) {}
  virtual void OnBatchBegin(TrainState& /*state*/) {}
  virtual void OnBatchEnd(TrainState& /*state*/) {}
  virtual void OnPassEnd(TrainState& /*state*/) {}
  virtual void OnTrainEnd(TrainState& /*state*/) {}
};

// A callback that configs can name, as in callbacks { type: "..." }. Each fit gets a new one, and a
// checkpoint does not keep its state.
struct CallbackSpec {
  std::string type;
  std::vector<OptionSpec> options = {};
  std::unique_ptr<Callback> (*make)(const Options&) = nullptr;  // RegisterCallback fills this in.
};

// Define one of these at namespace scope. The callback may have a constructor that takes Options.
template <class C>
struct RegisterCallback {
  explicit RegisterCallback(CallbackSpec spec) {
    spec.make = []([[maybe_unused]] const Options& options) -> std::unique_ptr<Callback> {
      if constexpr (std::is_constructible_v<C, const Options&>) {
        return std::make_unique<C>(options);
      } else {
        return std::make_unique<C>();
      }
    };
    Registry<CallbackSpec>::Add(std::move(spec));
  }
};

}  // namespace paddle_mini
