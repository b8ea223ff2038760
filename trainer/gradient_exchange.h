#pragma once

#include "paddle_mini/distributed/ranks.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// Makes each rank's gradients those of the whole batch, with the same bits on all, so that the same
// update keeps their weights the same. Dense gradients are sent as soon as the backward pass is
// done with them. Tables send only the rows that the batch touched. All of it goes through host
// memory.
class GradientExchange {
 public:
  GradientExchange(Workspace& workspace, Ranks& ranks);

  // A step calls these in order; a rank with no samples leaves out AfterNode. `own_objective` is on
  // the device.
  void Begin(const double* own_objective);
  void AfterNode(int node);
  void Finish();

  // The sum over the ranks, on the device.
  View<const double> objective() const { return objective_.view(); }

  // The gradients that this rank has sent to the others, in all steps.
  int64_t bytes_offered() const { return bytes_offered_; }

 private:
  struct Dense {
    Gradient* gradient;
    int last_node;  // The last to add to it, in the backward pass.
    size_t size;
  };

  struct Table {
    RowGradient* gradient;
    int rows;
  };

  void PackTables();
  void AddTables(std::string_view packed);

  Ranks& ranks_;
  Device& device_;
  std::vector<Dense> dense_;  // In the order in which they are finished.
  std::vector<Table> tables_;
  std::vector<float> sums_;
  size_t num_packed_ = 0;     // Of dense_.
  size_t values_packed_ = 0;  // Of sums_.
  size_t values_started_ = 0;
  double host_objective_ = 0;
  Array<double> objective_;
  std::string packed_tables_;
  Array<int> ids_;
  Matrix rows_;
  int64_t bytes_offered_ = 0;
};

// Gives all ranks the first one's values of the parameters that are static, or else of all.
void CopyFromFirstRank(const Network& network, Weights& weights, bool only_static, Ranks& ranks);

}  // namespace paddle_mini
