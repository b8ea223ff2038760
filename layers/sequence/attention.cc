#include "math/attention.h"

#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx_form.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

class AttentionLayer final : public Layer, public OnnxForm {
 public:
  explicit AttentionLayer(LayerSetup& setup)
      : heads_(setup.options().Integer("heads")),
        causal_(setup.options().Flag("causal")),
        drop_rate_(setup.options().Number("attention_dropout")),
        stream_(SubKey(1, setup.config().name())) {
    const int width = setup.input(0).width;
    if (heads_ < 1 || width % heads_ != 0)
      setup.Reject("options",
                   Cat("heads is ", heads_, ", but needs to divide its width, ", width, "."));
    if (drop_rate_ < 0 || drop_rate_ >= 1) {
      setup.Reject("options", Cat("attention_dropout is ", drop_rate_,
                                  ", but needs to be at least 0 and below 1."));
    }
    setup.SetOutputWidth(width);
  }

  void Forward(LayerCall& call) const override { Attend(call.device(), AttentionOf(call)); }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView arriving = call.output_gradient();
    const auto gradient = [&](int input) {
      if (Gradient* wanted = call.input_gradient(input)) return wanted->Sum();
      const MatrixView unread = call.Scratch(1, arriving.rows, arriving.cols);
      call.device().FillBytes(unread.data, 0, unread.size() * sizeof(float));
      return unread;
    };
    AddAttentionGradients(call.device(), AttentionOf(call),
                          {arriving, gradient(0), gradient(1), gradient(2)});
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxSteps steps = call.steps();
    const int width = call.output_width(), head_width = width / heads_;
    const auto by_head = [&](OnnxValue rows, const OnnxDims& order) {
      return rows.Reshape({0, 0, heads_, head_width}).Transpose(order);
    };
    const OnnxValue query = by_head(call.input(0) * (1 / std::sqrt(head_width)), {0, 2, 1, 3});
    const OnnxValue scores = query.Op("MatMul", {by_head(call.input(1), {0, 2, 3, 1})});
    OnnxValue seen = steps.mask.Unsqueeze({1, 2});
    if (causal_) {
      const OnnxValue places = steps.Places();
      seen = seen.Op("And", {places.Op("LessOrEqual", {places.Unsqueeze({1})})});
    }
    const OnnxValue weights = seen.Where(scores, kLeftOut).Op("Softmax");
    const OnnxValue values = by_head(steps.FillPadding(call.input(2), 0), {0, 2, 1, 3});
    return weights.Op("MatMul", {values}).Transpose({0, 2, 1, 3}).Reshape({0, 0, width});
  }

 private:
  Attention AttentionOf(LayerCall& call) const {
    const Argument& query = call.input(0);
    return {.sequences = query.sequences,
            .heads = heads_,
            .causal = causal_,
            .query = query.value,
            .key = call.input(1).value,
            .value = call.input(2).value,
            .out = call.output(),
            .log_sums = call.Scratch(0, query.rows, heads_),
            .drop_rate = call.training() ? drop_rate_ : 0,
            .random_key = call.random_key(),
            .stream = stream_,
            .numbers = query.numbers};
  }

  int heads_;
  bool causal_;
  float drop_rate_;
  uint64_t stream_;
};

const RegisterLayer<AttentionLayer> kAttention({
    .type = "attention",
    .doc = "Multi-head self-attention within each sequence, or among a query's documents. The "
           "columns are split into `heads` groups of width d, and each gives softmax(q kᵀ / √d) v. "
           "Memory is linear in the length. It has no weights: `transformer` adds those.",
    .inputs =
        {{.name = "query", .kind = InputKind::kDense, .sequence = true},
         {.name = "key", .kind = InputKind::kDense, .as_wide_as = "query", .sequence = true},
         {.name = "value", .kind = InputKind::kDense, .as_wide_as = "query", .sequence = true}},
    .options = {{"heads", OptionType::kInteger, "1",
                 "The number of attention heads. It has to divide the width."},
                {"causal", OptionType::kFlag, "false",
                 "A step attends only to itself and to earlier steps."},
                {"attention_dropout", OptionType::kNumber, "0",
                 "The dropout rate of the attention weights."}},
    .example = R"pb(layers { name: "q" type: "data" size: 6 }
                    layers { name: "k" type: "data" size: 6 }
                    layers { name: "v" type: "data" size: 6 }
                    layers { name: "all" type: "attention" input: ["q", "k", "v"] options { key: "heads" value: "2" } options { key: "attention_dropout" value: "0.2" } }
                    layers { name: "earlier" type: "attention" input: ["all", "all", "all"] options { key: "causal" value: "true" } })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
