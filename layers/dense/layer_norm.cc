#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct NormedRows {
  ConstMatrixView x;
  ConstMatrixView residual;  // The same as x if there is none, so that loops have no branch.
  float residual_share;
  MatrixView moments;  // Each row's mean, and 1 over its deviation.
  const float* gain;

  PM_HOST_DEVICE float operator()(int row, int col) const {
    return x(row, col) + residual_share * residual(row, col);
  }
};

struct LayerNormKernel {
  NormedRows in;
  float epsilon;
  const float* bias;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    float* out = y.Row(row);
    const float share = 1.f / static_cast<float>(y.cols);
    const float mean = share * lanes.Sum(y.cols, [&](int col) { return in(row, col); });
    const float variance = share * lanes.Sum(y.cols, [&](int col) {
      return (in(row, col) - mean) * (in(row, col) - mean);
    });
    const float scale = 1 / Sqrt(variance + epsilon);
    lanes.For(y.cols, [&](int col) { out[col] = (in(row, col) - mean) * scale * in.gain[col]; });
    if (bias) lanes.For(y.cols, [&](int col) { out[col] += bias[col]; });
    lanes.Once([&] {
      in.moments(row, 0) = mean;
      in.moments(row, 1) = scale;
    });
  }
};

struct LayerNormSlopeKernel {
  NormedRows in;
  ConstMatrixView dy;
  MatrixView gain_terms;
  Gradient::Target dx;
  Gradient::Target dresidual;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float mean = in.moments(row, 0), scale = in.moments(row, 1);
    const float share = 1.f / static_cast<float>(dy.cols);
    const auto normed = [&](int col) { return (in(row, col) - mean) * scale; };
    const auto arriving = [&](int col) { return dy(row, col) * in.gain[col]; };
    const float level = share * lanes.Sum(dy.cols, arriving);
    const float along =
        share * lanes.Sum(dy.cols, [&](int col) { return arriving(col) * normed(col); });
    const auto slope = [&](int col) {
      return scale * (arriving(col) - level - along * normed(col));
    };
    lanes.For(dy.cols, [&](int col) { gain_terms(row, col) = dy(row, col) * normed(col); });
    if (dx) lanes.For(dy.cols, [&](int col) { dx.Put(row, col, slope(col)); });
    if (dresidual) lanes.For(dy.cols, [&](int col) { dresidual.Put(row, col, slope(col)); });
  }
};

class LayerNorm final : public Layer, public OnnxForm {
 public:
  explicit LayerNorm(LayerSetup& setup)
      : epsilon_(setup.options().Number("epsilon")), has_residual_(setup.num_inputs() > 1) {
    if (epsilon_ <= 0) setup.Reject("epsilon", "epsilon needs to be above 0.");
    const int width = setup.input(0).width;
    setup.SetOutputWidth(width);
    gain_ = setup.Weight(0, {.rows = 1, .cols = width, .initial_std = 0, .initial_mean = 1});
    bias_ = setup.Bias({.rows = 1, .cols = width, .initial_std = 0});
  }

  void Forward(LayerCall& call) const override {
    const MatrixView y = call.output();
    ForEachRow(call.device(), y.rows, 2 * int64_t{y.cols},
               LayerNormKernel{RowsOf(call), epsilon_, call.parameter(bias_).data, y});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    const MatrixView gain_terms = call.Scratch(1, dy.rows, dy.cols);
    ForEachRow(
        call.device(), dy.rows, 4 * int64_t{dy.cols},
        LayerNormSlopeKernel{RowsOf(call), dy, gain_terms, NextOrNone(call.input_gradient(0)),
                             NextOrNone(has_residual_ ? call.input_gradient(1) : nullptr)});
    if (Gradient* gain = call.parameter_gradient(gain_))
      PutColumnSums(call.device(), gain_terms, gain->Next());
    if (Gradient* bias = call.parameter_gradient(bias_))
      PutColumnSums(call.device(), dy, bias->Next());
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    std::vector<OnnxValue> weights = {call.parameter(gain_, {call.output_width()})};
    if (bias_) weights.push_back(call.parameter(bias_, {call.output_width()}));
    return SumOf(call.inputs()).Op("LayerNormalization", weights, {{"epsilon", epsilon_}});
  }

 private:
  NormedRows RowsOf(LayerCall& call) const {
    const ConstMatrixView x = call.input(0).value;
    return {x, has_residual_ ? call.input(1).value : x, has_residual_ ? 1.f : 0.f,
            call.Scratch(0, x.rows, 2), call.parameter(gain_).data};
  }

  float epsilon_;
  bool has_residual_;
  ParameterId gain_;
  ParameterId bias_;
};

const RegisterLayer<LayerNorm> kLayerNorm({
    .type = "layer_norm",
    .doc = "Each row shifted to mean 0 and scaled to variance 1. With z = x + residual, it is "
           "g (z - mean) / √(variance + epsilon) + b. The gain g starts at 1.",
    .role = LayerSpec::Role::kActivated,
    .inputs =
        {{.name = "x", .kind = InputKind::kDense, .has_parameter = true},
         {.name = "residual", .kind = InputKind::kDense, .as_wide_as = "x", .optional = true}},
    .has_bias = true,
    .options = {{"epsilon", OptionType::kNumber, "1e-5", "Added to the variance."}},
    .example = R"pb(layers { name: "x" type: "data" size: 5 }
                    layers { name: "normed" type: "layer_norm" input: "x" }
                    layers { name: "joined" type: "layer_norm" input: ["normed", "x"] drop_rate: 0.2 inverted_dropout: true })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
