#include "layers/dense/projected_layer.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

class Concat2 final : public ProjectedLayer {
 public:
  explicit Concat2(LayerSetup& setup) {
    int width = 0;
    for (int i = 0; i < setup.num_inputs(); ++i) {
      parts_.push_back({MakeProjection({setup, *ProjectionAt(setup.config(), i), i}), width});
      if (parts_.back().projection->width() > Graph::kMostWidth - width)
        setup.Reject("", "its projections are wider than 2^30 together. Use smaller sizes.");
      width += parts_.back().projection->width();
    }
    SetWidth(setup, width);
  }

  void Forward(LayerCall& call) const override {
    for (const auto& [projection, first] : parts_)
      projection->Forward(call, {call.output().Cols(first, projection->width()), false});
    AddBias(call);
  }

  void Backward(LayerCall& call) const override {
    for (const auto& [projection, first] : parts_)
      projection->Backward(call, call.output_gradient().Cols(first, projection->width()));
    BackwardBias(call);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    std::vector<OnnxValue> parts;
    parts.reserve(parts_.size());
    for (const Part& part : parts_) parts.push_back(part.projection->ToOnnx(call));
    return WithBias(call, SideBySide(parts));
  }

 private:
  struct Part {
    std::unique_ptr<Projection> projection;
    int first_column;
  };

  std::vector<Part> parts_;
};

const RegisterLayer<Concat2> kConcat2({
    .type = "concat2",
    .doc = "The concatenation of a projection of each input. The projections are those of `mixed`; "
           "where its input does not decide a projection's width, give it an `output_size`.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kFeatures, .repeated = true}},
    .has_bias = true,
    .options = ProjectedLayer::BiasOptions(),
    .fields = {"projection", "proj_conf"},
    .example = R"pb(layers { name: "a" type: "data" size: 5 }
                    layers { name: "b" type: "data" size: 2 }
                    layers { name: "y" type: "concat2" input: ["a", "a", "b"] shared_biases: true bias_size: 2
                             projection { type: "fc" output_size: 3 }
                             projection { type: "slice" slices { start: 3 end: 5 } slices { start: 0 end: 1 } }
                             projection { type: "scaling" } })pb",
    .input_at = ProjectedLayer::InputAt,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
