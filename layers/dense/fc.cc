#include "layers/dense/linear.h"

namespace paddle_mini {
namespace {

class Fc final : public Layer, public OnnxForm {
 public:
  explicit Fc(LayerSetup& setup) {
    const int size = setup.RequiredSize();
    setup.SetOutputWidth(size);
    for (int i = 0; i < setup.num_inputs(); ++i) terms_.emplace_back(setup, i, size);
  }

  void Forward(LayerCall& call) const override {
    for (size_t i = 0; i < terms_.size(); ++i) terms_[i].Forward(call, {call.output(), i > 0});
  }

  void Backward(LayerCall& call) const override {
    for (const Linear& term : terms_) term.Backward(call, call.output_gradient());
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    OnnxValue sum = terms_[0].ToOnnx(call);
    for (size_t i = 1; i < terms_.size(); ++i) sum = sum + terms_[i].ToOnnx(call);
    return sum;
  }

 private:
  std::vector<Linear> terms_;
};

const RegisterLayer<Fc> kFc({
    .type = "fc",
    .doc = "A fully connected layer. Σ x_i W_i + b, with W_i of shape [width of x_i, size]. An id "
           "picks a row of W_i. Weights start normal with standard deviation 1/√width, or 1/√size "
           "for ids. With sparse rows or ids wider than 1024, only the rows that a batch reads are "
           "updated.",
    .role = LayerSpec::Role::kActivated,
    .inputs =
        {{.name = "x", .kind = InputKind::kFeatures, .repeated = true, .has_parameter = true}},
    .has_bias = true,
    .example = R"pb(layers { name: "x" type: "data" size: 5 }
                    layers { name: "words" type: "data" size: 2000 options { key: "form" value: "sparse" } }
                    layers { name: "y" type: "fc" input: ["x", "words"] size: 3 active_type: "tanh" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
