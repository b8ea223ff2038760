#include "paddle_mini/config/legacy_limits.h"

#include <algorithm>

#include "paddle_mini/graph/node_reader.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kAdvice = " docs/legacy.md lists what carries over.";

struct Family {
  std::string_view name;  // Empty for layers that are only missing one by one.
  std::string_view types;
};

constexpr Family kMissingLayers[] = {
    {"recurrent groups",
     "agent eos_id gather_agent get_output gru_step lstm_step recurrent_layer_group scatter_agent "
     "sequence_agent sequence_gather_agent sequence_scatter_agent"},
    {"nested sequences", "cross_entropy_over_beam sub_nested_seq"},
    {"detection layers", "detection_output multibox_loss priorbox roi_pool"},
    {"3-D layers", "conv3d deconv3d pool3d"},
    {"",
     "bilinear_interp blockexpand conv_shift convex_comb crop cudnn_convt data_norm exconvt "
     "kmax_seq_score maxout mdlstmemory mkl_packed_recurrent mkldnn_addto mkldnn_batch_norm "
     "mkldnn_concat mkldnn_conv mkldnn_fc mkldnn_lrn mkldnn_pool multiplex norm out_prod pad power "
     "print resize rotate row_conv sampling_id scale_sub_region selective_fc seq_slice seqconcat "
     "seqreshape spp subseq sum_to_one_norm switch_order tensor trans upsample warp_ctc"},
};

struct Gap {
  std::string field;
  std::string what;  // As the config writes it.
  std::string_view family;
};

// A plugin may have registered a type that is missing here.
std::optional<Gap> GapIn(const LayerConfig& layer, const std::vector<std::string>& registered) {
  if (std::ranges::count(registered, layer.type()) == 0) {
    for (const Family& family : kMissingLayers) {
      if (std::ranges::count(Split(family.types, ' '), layer.type()) > 0)
        return Gap{"type", Cat("the type ", Quote(layer.type())), family.name};
    }
    return std::nullopt;
  }
  if (layer.trans_type() == "seq")
    return Gap{"trans_type", Cat(layer.type(), " with trans_type \"seq\""), "nested sequences"};
  const auto is_for_images = [](const std::string& type) {
    return type == "conv" || type == "convt" || type == "pool";
  };
  for (int i = 0; i < layer.inputs_size(); ++i) {
    const LayerInputConfig& input = layer.inputs(i);
    if (is_for_images(input.proj_conf().type()))
      return Gap{Cat("inputs[", i, "]"), Cat("the projection ", Quote(input.proj_conf().type()))};
  }
  for (const OperatorConfig& term : layer.operator_confs()) {
    if (is_for_images(term.type()))
      return Gap{"operator_confs", Cat("the operator ", Quote(term.type()))};
  }
  if (layer.depth() > 1)
    return Gap{"depth", Cat("depth on a ", layer.type(), " layer"), "3-D layers"};
  return std::nullopt;
}

}  // namespace

void RefuseUnsupportedLayers(const Config& config) {
  const ModelConfig& model = config.proto.model_config();
  const std::vector<std::string> registered = LayerRegistry::Types();
  std::string message;
  std::vector<std::string> found;
  for (int i = 0; i < model.layers_size(); ++i) {
    const std::optional<Gap> gap = GapIn(model.layers(i), registered);
    if (!gap) continue;
    const std::string listed =
        gap->family.empty() ? gap->what : Cat(gap->what, " (", gap->family, ")");
    if (std::ranges::count(found, listed) == 0) found.push_back(listed);
    if (!message.empty()) continue;
    message =
        Cat(BlameLayer(model, config.source, i, gap->field), gap->what,
            gap->family.empty()
                ? " is one of legacy PaddlePaddle's features, and is not supported."
                : Cat(" is for legacy PaddlePaddle's ", gap->family, ", which are not supported."));
  }
  if (found.size() > 1)
    message += Cat(" The config also needs ", Join(std::span(found).subspan(1), ", "), ".");
  if (!message.empty()) Fail(message, kAdvice);
  if (model.type() != "nn") {
    Fail(config.source.At("model_config.type"), "the model's type is ", Quote(model.type()),
         ", but only \"nn\" is supported; recurrent groups are not.", kAdvice);
  }
}

std::string DataProviderProblem(const Config& config) {
  const bool for_training = config.proto.data_config().has_type();
  const DataConfig& data =
      for_training ? config.proto.data_config() : config.proto.test_data_config();
  if (!data.has_type()) return "";
  return Cat(config.source.At(for_training ? "data_config.type" : "test_data_config.type"), "type ",
             Quote(data.type()), " is one of legacy PaddlePaddle's ",
             data.type().starts_with("py") ? "Python " : "",
             "data providers, which are not supported. Replace data_config and test_data_config "
             "with data_config { format: ... train_data: ... }.");
}

}  // namespace paddle_mini
