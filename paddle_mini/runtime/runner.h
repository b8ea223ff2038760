#pragma once

#include <cstddef>
#include <deque>

#include "paddle_mini/regrouper.h"
#include "paddle_mini/runtime/missing_rows.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// One node's buffers in a workspace. It runs the layer, and around it what all layers share:
// converting inputs, the bias, activation and dropout, and a cost's weight.
class Workspace::Runner final : public LayerCall {
 public:
  Runner(Workspace& workspace, int index);

  void SetData(const Argument& argument);
  void TakeListsFrom(const Runner& data) { lists_ = &data; }
  void Absorb(Runner& consumer);
  void BindInputs(bool features_only);
  void Forward();
  void Backward();

  const Argument& result() const { return result_; }
  ConstMatrixView terms() const { return terms_; }
  Gradient* gradient() { return needs_gradient_ ? &gradient_ : nullptr; }

  Device& device() const override { return device_; }
  const Argument& input(int index) const override { return inputs_[index].argument; }
  ConstMatrixView parameter(ParameterId id) const override;
  const uint64_t* random_key() const override { return workspace_.random_key_.data(); }
  bool training() const override { return workspace_.plan_.dropout; }
  MatrixView statistics(ParameterId id) override;
  MatrixView output() override { return raw_.view(); }
  View<int> output_ids() override { return ids_.view(); }
  std::vector<int>& HostScratch() override { return host_scratch_; }
  [[noreturn]] void Reject(const std::string& problem) const override;
  MatrixView ObjectiveTerms() override;
  ConstMatrixView output_gradient() const override { return raw_gradient_; }
  Gradient* input_gradient(int index) override;
  Gradient* parameter_gradient(ParameterId id) override;
  void AddToRows(ParameterId id, SparseView sparse, ConstMatrixView dense) override;

 private:
  struct Input {
    Argument argument;
    Matrix converted;
    Array<int> known_ids;
  };

  void* ScratchBytes(int slot, int rows, size_t row_bytes) override;
  Runner& Producer(int input) const;
  void Convert(int input);
  void CheckRowCounts(bool features_only);
  void Regroup();
  void FindMissingRows();
  [[noreturn]] void RejectUngrouped(const Graph::Input& edge) const;
  void RequireSameSequences(const Graph::Input& edge, std::span<const int> starts,
                            std::span<const int> others) const;
  MatrixView RowFactors();
  void Activate();
  void ZeroLeftOutRows(MatrixView rows) const;
  void Weigh();
  void Drop(ConstMatrixView in, MatrixView out) const;
  bool BackwardThroughActivation();
  void BackwardThroughWeight();

  Workspace& workspace_;
  Device& device_;
  const int index_;
  const Graph::Node& config_;
  const Network::Node& node_;
  const Regrouper* regrouper_;
  const Runner* lists_ = nullptr;  // The data that groups a Regrouper's output again, if any does.
  Runner* absorber_ = nullptr;     // The producer that does this layer's work, if any does.
  int width_ = node_.shape.width;  // Of what it writes.
  bool needs_gradient_ = false;
  bool skips_padding_ = false;  // It works sequence by sequence, and so never reaches those rows.

  std::vector<Input> inputs_;
  std::deque<Array<std::byte>> scratch_;
  std::vector<int> host_scratch_;
  Array<int> ids_;
  Matrix& raw_;  // What the layer wrote, and then that plus the bias.
  Matrix activated_;
  Matrix final_;  // After dropout or a cost's weight.
  MatrixView activated_view_;
  Argument result_;
  MissingRows missing_;

  Matrix factors_;  // A cost's weights, zeroed where the label is unknown.
  bool has_factors_ = false;
  Matrix raw_terms_;
  bool has_own_terms_ = false;
  Matrix weighted_terms_;
  ConstMatrixView terms_;

  Gradient gradient_;
  Gradient logit_gradient_;
  MatrixView raw_gradient_;
};

}  // namespace paddle_mini
