#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle_mini/options.h"
#include "paddle_mini/plugin_abi.h"

namespace paddle_mini {

class Layer;
class LayerConfig;
class LayerSetup;
class Subgraph;

// What a layer wants of an input. The network refuses what cannot be that and converts the rest, so
// every kind arrives as dense rows except kFeatures and kClassLabel. Where one data layer has
// several uses, the kind listed last decides how it is read from a file.
enum class InputKind {
  kFeatures,       // Dense rows, sparse rows or ids, as they come.
  kDense,          // Any numbers.
  kProbabilities,  // Numbers between 0 and 1.
  kWeight,         // A cost's factor for each row; not negative.
  kTarget,         // Numbers to approach. Ids are one-hot or, at width 1, their own value.
  kSoftLabel,      // Targets from 0 to 1.
  kRelevance,      // Grades of 0 or more.
  kNegatives,      // A column for each sampled item: what to add to its score, or kLeftOut.
  kLabelSet,       // The positive classes: one id, a sparse row, or dense values above 0.5.
  kBinaryLabel,    // 0 or 1.
  kClassLabel,     // One id a row. From a sparse row of several, training draws one.
};

// Marks a sampled item that is not a negative for this row, as its user is known to like it.
constexpr float kLeftOut = -1e30f;

// Whether it is a feature, as opposed to a label or a weight.
constexpr bool IsModelInput(InputKind kind) { return kind < InputKind::kWeight; }
constexpr bool IsLabel(InputKind kind) { return kind > InputKind::kWeight; }

struct InputSpec {
  std::string name;
  InputKind kind;
  int width = 0;  // If not 0, the width that it must have.
  // An earlier input, or an option, that it is as wide as. Either of two such inputs can leave out
  // its size and take the other's.
  std::string as_wide_as = {};
  bool repeated = false;            // One or more. A layer may have one such input.
  bool has_parameter = false;       // It comes with a weight matrix.
  bool sequence = false;            // Its rows must be grouped into sequences or ranking lists.
  bool has_negatives = false;       // After the batch's rows come the next input's sampled items.
  bool may_be_one_row = false;      // A single row can serve all rows of the other inputs.
  bool may_have_parameter = false;  // It has a weight matrix if the layer asks for one.
  bool keeps_unknown_ids = false;   // A label that fitting never saw arrives as Rows::kUnknownId.
  bool optional = false;            // A last input that may be left out.
  int fewer_classes = 0;  // With as_wide_as: its ids have this many classes fewer than that width.
  bool looks_up = false;  // It picks rows of a table. With no data it is ids, and -1 picks none.
  bool all_labels = false;  // A class label that is a sparse row of several arrives whole.
  // For a layer that takes sequences: it skips this input's Argument::missing rows by itself.
  // Otherwise one such row puts its whole sequence out of the cost.
  bool skips_missing = false;
  bool tells_repeats = false;  // It comes with Argument::identities.
  // With has_negatives: the rows before the negatives may be a sequence for each row of the first
  // input. The output then has a row for each of those rows.
  bool may_have_lists = false;
};

// All that the framework knows of a layer type. Validation, size inference, the gradient checker,
// the device tests and the reference all work from this.
struct LayerSpec {
  enum class Role {
    kData,       // Its rows come from outside.
    kPlain,      // Its output is what Forward wrote.
    kActivated,  // Forward is followed by a bias, active_type and dropout.
    kCost,       // It outputs one value a row, and takes `coeff` and an optional last weight input.
    kComposite,  // It stands for other layers, which `expand` adds.
  };

  std::string type;
  std::string doc;  // A sentence to list it by, and then the formula and the details.
  Role role = Role::kPlain;
  std::vector<InputSpec> inputs = {};
  bool has_bias = false;  // Whether the short form makes one, and the long form may name one.
  // An option named active_type makes the activation the layer's own to apply.
  std::vector<OptionSpec> options = {};
  // Legacy's fields, of the layer or of its inputs, that it reads from LayerSetup::config().
  std::vector<std::string> fields = {};
  bool reads_lengths = false;  // What it launches depends on Argument::host_starts.
  // For a cost, the evaluators to run on its inputs when the config names none. Those that do not
  // suit the inputs' shapes are left out. After an @ comes top_k, or the option that holds it.
  std::vector<std::string> metrics = {};
  std::string example;  // The layers of a small ModelConfig, in text.
  // For a layer whose config decides what each input is. Null leaves the input as `inputs` has it.
  const InputSpec* (*input_at)(const LayerConfig&, int input) = nullptr;
  std::unique_ptr<Layer> (*make)(LayerSetup&) = nullptr;  // RegisterLayer fills this in.
  // Whether a sample's output and gradients follow from that sample alone. A sample is a row, or a
  // whole sequence. If all layers say so, threads may each take some of a batch, and a GPU may pad
  // it.
  bool independent_samples = false;
  void (*expand)(Subgraph&) = nullptr;  // RegisterComposite fills this in.
  bool has_onnx_form = false;           // RegisterLayer fills this in.
};

PM_PLUGIN_ABI void AddLayerType(LayerSpec spec);

}  // namespace paddle_mini
