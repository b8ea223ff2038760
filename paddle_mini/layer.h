#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "math/gradient.h"
#include "paddle_mini/argument.h"
#include "paddle_mini/layer_spec.h"

// What a layer's author needs, along with math/launch.h for kernels. A layer checks its inputs and
// declares its parameters in a constructor that takes a LayerSetup. After that it is constant, and
// all that belongs to one batch is in a LayerCall, so any number of threads can run it at once.

namespace paddle_mini {

struct ParameterId {
  int index = -1;

  explicit operator bool() const { return index >= 0; }
};

struct ParameterShape {
  int rows;
  int cols;
  float initial_std;  // Unless the config sets one.
  // How much of it a batch reads. A layer that reads by rows gives the gradient to AddToRows. Where
  // those are few, only they are updated, unless the config's sparse_update says otherwise.
  enum class Reads { kAll, kManyRows, kFewRows } reads = Reads::kAll;
  bool uniform = false;  // Starts uniform on plus or minus initial_std, which is quicker to draw.
  float initial_mean = 0;
  bool is_static = false;  // No optimiser changes it, whatever the config says.
};

// Inputs are numbered in config order. A cost's weight is not among them: the network applies it.
class LayerSetup {
 public:
  virtual Device& device() const = 0;
  virtual const Options& options() const = 0;
  virtual const LayerConfig& config() const = 0;  // For the registration's `fields`.
  virtual int num_inputs() const = 0;
  virtual const Shape& input(int index) const = 0;

  // The config's `size`, or else the width that the layer's consumer asks for.
  virtual int RequiredSize() const = 0;

  // Every layer but a cost, whose width is 1, calls this or SetOutputIds.
  virtual void SetOutputWidth(int width) = 0;
  virtual void SetOutputImage(ImageSize size) = 0;
  // The output is `per_row` ids below `classes` for each row, written to LayerCall::output_ids().
  virtual void SetOutputIds(int classes, int per_row) = 0;
  // Lets the config's `size` be this, though the output is not that wide, as in legacy's costs.
  virtual void AcceptSize(int size) = 0;
  // For a Regrouper. Otherwise the output is a sequence if any input is.
  virtual void SetOutputIsSequence(bool sequence) = 0;

  virtual ParameterId Weight(int input, const ParameterShape& shape) = 0;
  // A parameter that belongs to no input, named "_<layer>.<suffix>".
  virtual ParameterId OwnParameter(const std::string& suffix, const ParameterShape& shape) = 0;
  // False if the config has none. A kActivated layer that does not call this has its bias handled
  // for it.
  virtual ParameterId Bias(const ParameterShape& shape) = 0;

  virtual std::string_view ActivationOf(int input) const = 0;

  // If the input is the output of `activation`, returns true, and from then on the layer sees and
  // differentiates the values from before it.
  virtual bool TakeLogits(int input, std::string_view activation) = 0;

  // Has data for this input refused, where it is read, when a value is above `most`.
  virtual void LimitValues(int input, float most, const std::string& advice) = 0;

  // These add the file, the line and the layer's name. RejectInput adds what the input is.
  [[noreturn]] virtual void Reject(const std::string& field, const std::string& problem) const = 0;
  [[noreturn]] virtual void RejectInput(int input, const std::string& need,
                                        const std::string& advice) const = 0;
  virtual void Warn(const std::string& problem) = 0;

 protected:
  ~LayerSetup() = default;
};

// One layer's share of one batch.
class LayerCall {
 public:
  virtual Device& device() const = 0;
  virtual const Argument& input(int index) const = 0;
  virtual ConstMatrixView parameter(ParameterId id) const = 0;

  // Whether this is a training step: dropout is on, and batch statistics are used.
  virtual bool training() const = 0;
  // A static parameter to update in Forward, as a moving average is. Null unless it should move.
  virtual MatrixView statistics(ParameterId id) = 0;
  // On the device. It changes with each training batch, and is the same for all layers. Key a row's
  // draws by its input's numbers(row), and they do not depend on the number of ranks.
  virtual const uint64_t* random_key() const = 0;

  // As many rows as the first input has. Forward overwrites all of it.
  virtual MatrixView output() = 0;
  virtual View<int> output_ids() = 0;

  // Working memory, kept from Forward to Backward and reused from batch to batch. A layer numbers
  // its own slots from 0.
  template <class T = float>
  View<T> Scratch(int slot, int rows, int cols) {
    return {static_cast<T*>(ScratchBytes(slot, rows, cols * sizeof(T))), rows, cols};
  }

  // The same on the host, for one list of numbers.
  virtual std::vector<int>& HostScratch() = 0;
  // For a batch that the layer cannot take. It adds the file, the line and the layer's name.
  [[noreturn]] virtual void Reject(const std::string& problem) const = 0;
  // For a cost whose output is a score to report: a matrix of the same shape to overwrite with what
  // the rows add to the objective instead.
  virtual MatrixView ObjectiveTerms() = 0;

  // The rest are for Backward. A gradient is null where nothing needs it.
  virtual ConstMatrixView output_gradient() const = 0;
  virtual Gradient* input_gradient(int index) = 0;
  virtual Gradient* parameter_gradient(ParameterId id) = 0;

  // Adds sparseᵀ dense to a parameter's gradient, if it needs one.
  virtual void AddToRows(ParameterId id, SparseView sparse, ConstMatrixView dense) = 0;

 protected:
  ~LayerCall() = default;

 private:
  virtual void* ScratchBytes(int slot, int rows, size_t row_bytes) = 0;
};

class Layer {
 public:
  virtual ~Layer() = default;
  virtual void Forward(LayerCall& call) const = 0;
  virtual void Backward(LayerCall& call) const = 0;

  // What a layer with independent_samples can take of the padding in Sequences. It may leave the
  // padding's rows unwritten, if it has an input that must be a sequence.
  enum class BatchPadding { kNone, kRows, kRowsAndLength };
  virtual BatchPadding accepted_batch_padding() const { return BatchPadding::kRows; }
};

// A cost that holds its own classifier. These need no label, and none is there to read.
class ClassScorer {
 public:
  virtual int num_classes() const = 0;
  virtual void ScoreAll(LayerCall& call, MatrixView probabilities) const = 0;
  // Each row's `ids.cols` likeliest classes, best first.
  virtual void ScoreTop(LayerCall& call, View<int> ids, MatrixView probabilities) const = 0;

 protected:
  ~ClassScorer() = default;
};

// A cost that scores a user, input 0, and an item, input 1, by their dot product times a constant.
// So the two towers can be run apart, to score every item for a user.
class Matcher {
 public:
  virtual float scale() const = 0;

 protected:
  ~Matcher() = default;
};

// A cost whose gradient is defined by a rule, and is not the derivative of its output. The gradient
// checker compares it with this plain statement of the rule.
class RuleDefinedGradient {
 public:
  // The gradient for input 0, given dense inputs and the gradient arriving at each output row.
  virtual std::vector<double> ReferenceGradient(std::span<const Rows> inputs,
                                                std::span<const float> arriving) const = 0;

 protected:
  ~RuleDefinedGradient() = default;
};

class OnnxForm;  // In paddle_mini/onnx_form.h.

// Define one of these at namespace scope, and configs can use the layer.
template <class L>
struct RegisterLayer {
  explicit RegisterLayer(LayerSpec spec) {
    if constexpr (!std::is_void_v<L>) {
      spec.make = [](LayerSetup& setup) -> std::unique_ptr<Layer> {
        return std::make_unique<L>(setup);
      };
      spec.has_onnx_form = std::is_convertible_v<L*, OnnxForm*>;
    }
    AddLayerType(std::move(spec));
  }
};

}  // namespace paddle_mini
