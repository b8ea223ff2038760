#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

class FeedPadder;
class SampleIdentities;

// What a workspace is for.
struct Plan {
  enum class Gradients { kNone, kParameters, kParametersAndData };

  std::vector<int> targets;  // The nodes to compute. Nothing that they do not need is run or read.
  Gradients gradients = Gradients::kNone;
  bool dropout = false;
  bool error_clipping = true;
  Weights* statistics = nullptr;  // The workspace's own weights, if moving averages should move.
  bool pads = false;  // Rounds each batch's sizes up, as FeedPadder does, so that shapes() recur.
  // Layers take over the buffers of those that are done with. Only the outputs of the targets and
  // of their inputs last. With gradients, every output lasts, and the outputs' gradients do not.
  // A layer that absorbs its consumer has that one's output in place of its own.
  bool reuses_buffers = false;
};

// The buffers that running a network takes, reused from batch to batch. Training, testing and
// prediction all go through one of these; each thread that shares a network needs its own.
class Workspace {
 public:
  using AfterNode = std::function<void(int node)>;

  // The network and the weights must outlive it.
  Workspace(const Network& network, const Weights& weights, Plan plan);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Network& network() const { return network_; }
  bool computes(int node) const { return runners_[node] != nullptr; }

  // Takes a batch that has passed the network's data rules, and must not change until it is done
  // with. `random_key` decides every draw. Nothing else here copies from the host.
  void Load(const Feed& feed, uint64_t random_key = 0);

  // The sizes of what was loaded: all that decides which kernels a step launches, and on what.
  std::span<const int> shapes() const { return shapes_; }

  void Forward(const AfterNode& after_node = {});
  const Argument& output(int node) const;
  // On the host, the Argument::identities of a node whose consumer asks for them.
  std::span<const uint64_t> identities(int node) const;

  // What each row of a cost adds to the objective, before `coeff`.
  ConstMatrixView objective_terms(int node) const;

  // Adds the batch's objective to a number on the device.
  void AddObjective(double* total) const;

  // Adds the objective's gradients to those of the parameters and the data. Whatever was put in a
  // node's gradient since Forward is carried back with it.
  void Backward(const AfterNode& after_node = {});

  // These are null where the plan needs none. Load clears a data layer's gradient.
  Gradient* gradient(int node);
  ParameterGradient* parameter_gradient(int index) { return parameter_gradients_[index].get(); }
  void ClearParameterGradients();
  // Writes out the zeros of any whole gradient that Backward did not reach.
  void CompleteParameterGradients();

  // The way to call a ClassScorer or a Decoder, once Forward has computed its features.
  LayerCall& CallFor(int node);

 private:
  class Runner;
  class DeviceRows;

  std::optional<int> AbsorbedBy(int node) const;
  void GroupPooledRows();

  const Network& network_;
  const Weights& weights_;
  const Plan plan_;
  std::deque<Matrix> buffers_;  // What layers write to.
  std::vector<int> buffer_of_;  // For each node.
  std::deque<Matrix> gradient_buffers_;
  std::vector<int> gradient_buffer_of_;
  std::vector<SampleIdentities> identities_;
  std::vector<std::unique_ptr<Runner>> runners_;  // Null for a node that is not computed.
  std::vector<std::unique_ptr<Runner>> scorers_;
  std::vector<DeviceRows> data_;
  std::vector<std::unique_ptr<ParameterGradient>> parameter_gradients_;
  std::unique_ptr<FeedPadder> padder_;
  std::vector<int> shapes_;
  Array<uint64_t> random_key_;
};

// The nodes that have to be computed to read `node`'s values: itself or, for a ClassScorer, a
// Decoder or a Matcher, its features.
std::vector<int> TargetsFor(const Network& network, int node);

// Any argument as dense rows of `width`, using `room` if it has to be written out.
ConstMatrixView AsDense(const Argument& argument, int width, Matrix& room);

}  // namespace paddle_mini
