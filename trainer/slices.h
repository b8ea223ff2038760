#pragma once

#include <deque>

#include "data/batching/dataset.h"
#include "model/model.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {

// The workspaces of a training step. Where it pays, a batch is cut into slices, and each is
// gathered, run forward and run backward by one thread. Threads then meet twice in a step, and not
// after every loop of every layer. Otherwise there is one slice, whose loops are shared out.
class Slices {
 public:
  // It makes up to `most` of them.
  Slices(Model& model, const Batches& batches, int most);

  int count() const { return static_cast<int>(slices_.size()); }
  std::span<Workspace* const> workspaces() const { return workspaces_; }

  // The first slice's. Its meter also takes in what the others measure.
  Workspace& workspace() { return slices_.front().workspace; }
  Meter& meter() { return slices_.front().meter; }

  // For several slices, after batches.Seek(index): leaves each one's gradients in its workspace.
  void Run(const Batches& batches, int index, uint64_t random_key);

 private:
  struct alignas(64) Slice {
    explicit Slice(Model& model);

    Meter meter;
    Workspace workspace;
    Batch batch;
  };

  std::deque<Slice> slices_;
  std::vector<Workspace*> workspaces_;
};

}  // namespace paddle_mini
