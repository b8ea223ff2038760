#include <algorithm>
#include <cmath>
#include <utility>

#include "layers/dense/projected_layer.h"
#include "math/launch.h"
#include "paddle_mini/base/text.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

struct DotMulKernel {
  float scale;
  ConstMatrixView a;
  ConstMatrixView b;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out.Put(row, col, scale * a(row, col) * b(row, col));
  }
};

// The dot_mul operator.
class DotMul {
 public:
  DotMul(LayerSetup& setup, int index) {
    const OperatorConfig& config = setup.config().operator_confs(index);
    const std::string field = Cat("operator_confs[", index, "]");
    const auto is_input = [&](int input) { return input >= 0 && input < setup.num_inputs(); };
    scale_ = static_cast<float>(config.dotmul_scale());
    if (config.type() != "dot_mul" || config.input_indices_size() != 2 ||
        !std::ranges::all_of(config.input_indices(), is_input) || !std::isfinite(scale_) ||
        config.has_conv_conf() || config.num_filters() != 0) {
      setup.Reject(field, Cat("an operator needs type \"dot_mul\", two input_indices from 0 to ",
                              setup.num_inputs() - 1, " and at most a finite dotmul_scale."));
    }
    std::ranges::copy(config.input_indices(), inputs_);
    width_ = setup.input(inputs_[0]).width;
    if (setup.input(inputs_[1]).width != width_)
      setup.RejectInput(inputs_[1], Cat("width ", width_), "Give both operands one size.");
    const auto differs = [&](uint64_t size) { return size != static_cast<uint64_t>(width_); };
    if (std::ranges::any_of(config.input_sizes(), differs) ||
        (config.has_output_size() && differs(config.output_size()))) {
      setup.Reject(field, Cat("the operator's inputs have width ", width_,
                              ", but its sizes say otherwise. Leave them out."));
    }
  }

  int width() const { return width_; }

  void Forward(LayerCall& call, Gradient::Target out) const {
    Multiply(call, 0, call.input(inputs_[1]).value, out);
  }

  void Backward(LayerCall& call) const {
    for (int side = 0; side < 2; ++side) {
      if (const auto out = NextOrNone(call.input_gradient(inputs_[side])))
        Multiply(call, 1 - side, call.output_gradient(), out);
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const {
    return call.input(inputs_[0]) * call.input(inputs_[1]) * scale_;
  }

 private:
  void Multiply(LayerCall& call, int side, ConstMatrixView by, Gradient::Target out) const {
    ForEachElement(call.device(), by.rows, by.cols,
                   DotMulKernel{scale_, call.input(inputs_[side]).value, by, out});
  }

  float scale_;
  int inputs_[2];
  int width_;
};

class Mixed final : public ProjectedLayer {
 public:
  explicit Mixed(LayerSetup& setup) {
    const LayerConfig& config = setup.config();
    // A size that is left out is the first term's.
    int size = static_cast<int>(config.size());
    const auto agree = [&](int width, const std::string& term) {
      if (size == 0) size = width;
      if (width == size) return;
      setup.Reject("size", Cat(term, " has width ", width, ", but the sum has width ", size,
                               ". Make them agree, or use concat2."));
    };
    for (int i = 0; i < config.operator_confs_size(); ++i)
      agree(operators_.emplace_back(setup, i).width(), Cat("operator ", i));
    for (int i = 0; i < setup.num_inputs(); ++i) {
      const ProjectionConfig* projection = ProjectionAt(config, i);
      if (!projection) continue;
      const auto required = [&] { return size > 0 ? size : setup.RequiredSize(); };
      projections_.push_back(MakeProjection({setup, *projection, i, required}));
      agree(projections_.back()->width(), Cat("the projection of input ", i));
    }
    SetWidth(setup, size);
  }

  void Forward(LayerCall& call) const override {
    bool add = false;
    for (const DotMul& term : operators_)
      term.Forward(call, {call.output(), std::exchange(add, true)});
    for (const auto& term : projections_)
      term->Forward(call, {call.output(), std::exchange(add, true)});
    AddBias(call);
  }

  void Backward(LayerCall& call) const override {
    for (const DotMul& term : operators_) term.Backward(call);
    for (const auto& term : projections_) term->Backward(call, call.output_gradient());
    BackwardBias(call);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    std::vector<OnnxValue> terms;
    terms.reserve(operators_.size() + projections_.size());
    for (const DotMul& term : operators_) terms.push_back(term.ToOnnx(call));
    for (const auto& term : projections_) terms.push_back(term->ToOnnx(call));
    return WithBias(call, SumOf(terms));
  }

 private:
  std::vector<DotMul> operators_;
  std::vector<std::unique_ptr<Projection>> projections_;
};

const RegisterLayer<Mixed> kMixed({
    .type = "mixed",
    .doc =
        "The sum of a projection of each input. Give a `projection` for each, in order, or in the "
        "long form a `proj_conf`. The types are `fc`, x W; `trans_fc`, x Wᵀ; `table`, the row of W "
        "that an id names, or zeros for -1; `identity`; `identity_offset`, the columns from "
        "`offset` on; `slice`, the ranges in `slices`, side by side; `dot_mul`, x times one weight "
        "per column; `scaling`, x times one weight; and `context`, `context_length` steps of a "
        "sequence side by side, from `context_start` steps ahead, with zeros beyond its ends or, "
        "with `trainable_padding`, learned rows. Each of `operator_confs` adds `dotmul_scale` "
        "times the product of two inputs, element by element; those inputs have no projection.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kFeatures, .repeated = true}},
    .has_bias = true,
    .options = ProjectedLayer::BiasOptions(),
    .fields = {"projection", "proj_conf", "operator_confs"},
    .example = R"pb(layers { name: "word" type: "data" size: 9 }
                    layers { name: "a" type: "data" size: 6 }
                    layers { name: "b" type: "data" size: 2 }
                    layers { name: "y" type: "mixed" size: 6 input: ["a", "a", "word", "a", "b", "b"]
                             operator_confs { type: "dot_mul" input_indices: [0, 1] }
                             projection { type: "table" }
                             projection { type: "dot_mul" }
                             projection { type: "trans_fc" }
                             projection { type: "context" context_start: -1 context_length: 3 trainable_padding: true } })pb",
    .input_at = ProjectedLayer::InputAt,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
