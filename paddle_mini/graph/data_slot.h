#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "paddle_mini/argument.h"
#include "paddle_mini/layer_spec.h"

namespace paddle_mini {

// The constraints that one layer puts on a data layer. Kernels trust their input, so that a GPU
// need not report back; instead the rows are checked against these on the host, once, where they
// are read.
struct DataRule {
  InputKind kind;
  std::string owner;  // The layer whose rule it is, described for a message.
  int num_ids = std::numeric_limits<int>::max();
  float most = std::numeric_limits<float>::max();
  std::string advice = {};  // For a value above `most`.
};

// What the code that supplies a data layer's rows needs to know about it.
struct DataSlot {
  int node;
  std::string name;
  Shape shape;
  InputKind kind;       // Of its most demanding use.
  bool is_model_input;  // Something uses it as more than a label or a weight.
  std::vector<DataRule> rules = {};
  bool allows_no_id = false;  // Every use takes -1 to mean none.

  // How many ids every rule allows.
  int NumIds() const;
};

struct BadRow {
  int row;
  std::string problem;
};

// The first row that breaks a rule. The rows must be consistent in themselves.
std::optional<BadRow> FindBadRow(const DataSlot& slot, const Rows& rows, bool allow_unknown_ids);

// Why `id` breaks the rule.
std::string IdProblem(const DataRule& rule, int64_t id);

// Fails unless the rows have the slot's shape, offsets that make sense, and no bad row. `where`
// starts the message.
void CheckRows(const DataSlot& slot, const Rows& rows, const std::string& where);

}  // namespace paddle_mini
