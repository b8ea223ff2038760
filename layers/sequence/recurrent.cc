#include <algorithm>

#include "layers/sequence/recurrence.h"
#include "paddle_mini/runtime/activation.h"

namespace paddle_mini {
namespace {

// Any that works on a row by itself.
std::vector<std::string> ActivationNames() {
  std::vector<std::string> names;
  for (const Activation& activation : Activations()) {
    if (activation.name != "sequence_softmax") names.emplace_back(activation.name);
  }
  names.emplace_back();
  return names;
}

class Recurrent final : public Recurrence {
 public:
  explicit Recurrent(LayerSetup& setup)
      : Recurrence(setup, {.input = 1, .driven = 1, .bias = 1, .state = 1}) {
    const std::string& name = setup.options().Text("active_type");
    activation_ =
        &*std::ranges::find(Activations(), name.empty() ? "linear" : name, &Activation::name);
  }

 private:
  void ForwardStep(const Context& context, const Step& step) const override {
    activation_->forward({context.device, nullptr, step.gates, step.state, {}});
  }

  void BackwardStep(const Context& context, const Step& step, const Step& gradient) const override {
    activation_->backward(
        {context.device, step.gates, step.state, gradient.state, {gradient.gates, false}, {}});
  }

  const Activation* activation_;
};

const RegisterLayer<Recurrent> kRecurrent(Recurrence::Spec({
    .type = "recurrent",
    .doc = "A plain recurrent layer. h = f(x + b + h' W), where h' is the previous step's output, "
           "or zeros. x is already projected, and is as wide as the output.",
    .options = {{"active_type", OptionType::kText, "tanh", "f.", ActivationNames()}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "state" type: "recurrent" input: "steps" })pb",
}));

}  // namespace
}  // namespace paddle_mini
