#include <algorithm>
#include <climits>
#include <cmath>

#include "layers/image/geometry.h"
#include "math/convolution.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/graph/graph.h"
#include "paddle_mini/onnx_form.h"
#include "paddle_mini/runtime/absorber.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

// What the config says of one input.
struct Settings {
  std::string field;
  WindowConfig window;
  int64_t channels;
  int64_t groups;
  Extent image = {};
  int64_t filter_channels = 0;
};

bool HasConf(const LayerConfig& config, int input) {
  return config.inputs_size() > 0 && config.inputs(input).has_conv_conf();
}

Settings ReadSettings(const LayerSetup& setup, int input) {
  const LayerConfig& config = setup.config();
  if (!HasConf(config, input)) {
    return {.field = "options",
            .window = {ExtentOption(setup, "filter_size"), ExtentOption(setup, "stride"),
                       ExtentOption(setup, "padding"), ExtentOption(setup, "dilation")},
            .channels = setup.options().Integer("channels"),
            .groups = setup.options().Integer("groups")};
  }
  const ConvConfig& conf = config.inputs(input).conv_conf();
  const std::string field = Cat("inputs[", input, "].conv_conf");
  CheckLegacyConf(setup, field, conf,
                  {"filter_size", "stride", "padding", "dilation", "channels", "groups"});
  if (!conf.caffe_mode() && config.type() == "cudnn_conv") {
    setup.Reject(field, "it always rounds its size down. Remove caffe_mode, or use exconv.");
  }
  const uint32_t stride = conf.has_stride() ? conf.stride() : 1;
  return {.field = field,
          .window = {.size = {conf.has_filter_size_y() ? conf.filter_size_y() : conf.filter_size(),
                              conf.filter_size()},
                     .stride = {conf.has_stride_y() ? conf.stride_y() : stride, stride},
                     .padding = {conf.has_padding_y() ? conf.padding_y() : conf.padding(),
                                 conf.padding()},
                     .dilation = {conf.dilation_y(), conf.dilation()},
                     .round_up = !conf.caffe_mode()},
          .channels = conf.channels(),
          .groups = conf.has_groups() ? conf.groups() : 1,
          .image = StatedSize(conf),
          .filter_channels = conf.filter_channels()};
}

ConvolutionShape ReadShape(const LayerSetup& setup, int input, int filters) {
  const Settings settings = ReadSettings(setup, input);
  const std::string& field = settings.field;
  const InputImage image = FindInputImage(setup, input, field, settings.channels, settings.image);
  const int64_t groups = settings.groups;
  if (groups < 1 || image.channels % groups != 0 || filters % groups != 0) {
    setup.Reject(field,
                 Cat("groups is ", groups, ", but needs to divide both its ",
                     Count(image.channels, "channel"), " and its ", Count(filters, "filter"), "."));
  }
  const int64_t filter_channels = image.channels / groups;
  if (settings.filter_channels != 0 && settings.filter_channels != filter_channels) {
    setup.Reject(field, Cat("filter_channels is ", settings.filter_channels,
                            ", but channels / groups is ", filter_channels, ". Leave it out."));
  }
  const Windows windows = SlideWindows(setup, field, image.size, settings.window);
  if (filter_channels * windows.taps() > Graph::kMostWidth / filters) {
    setup.Reject(field, Cat("its filters would have over ", Graph::kMostWidth,
                            " weights. Use fewer filters, or smaller ones."));
  }
  return {windows, image.channels, filters, static_cast<int>(groups)};
}

// Legacy's schema has it off unless the config says so.
bool SharesBiases(const LayerSetup& setup) {
  const std::string& given = setup.options().Text("shared_biases");
  return given == "auto" ? !HasConf(setup.config(), 0) : given == "true";
}

float* ScratchOf(LayerCall& call, int64_t floats) {
  constexpr int kCols = 1024;
  const int64_t rows = std::min<int64_t>(floats / kCols + 1, INT_MAX);
  return call.Scratch(0, static_cast<int>(rows), kCols).data;
}

class Exconv final : public Layer, public OnnxForm, public Absorber {
 public:
  explicit Exconv(LayerSetup& setup) {
    const int filters = setup.options().Integer("num_filters");
    if (filters < 1) {
      setup.Reject("num_filters", "it needs 1 filter or more. Add, for example, num_filters: 32.");
    }
    const Windows first = ReadShape(setup, 0, filters).windows;
    SetOutputPlanes(setup, filters, first);
    for (int i = 0; i < setup.num_inputs(); ++i) {
      const ConvolutionShape shape = ReadShape(setup, i, filters);
      if (shape.windows.y.out != first.y.out || shape.windows.x.out != first.x.out) {
        setup.RejectInput(i, Cat("to give an output of ", first.y.out, " x ", first.x.out),
                          Cat("It gives ", shape.windows.y.out, " x ", shape.windows.x.out,
                              ", which cannot be added to the first input's."));
      }
      const float spread = std::sqrt(2 / static_cast<float>(shape.filter_width()));
      terms_.push_back({Convolution(setup.device(), shape),
                        setup.Weight(i, {filters, shape.filter_width(), spread})});
    }
    if (SharesBiases(setup)) bias_ = setup.Bias({.rows = 1, .cols = filters, .initial_std = 0});
  }

  void Forward(LayerCall& call) const override {
    for (int i = 0; i < static_cast<int>(terms_.size()); ++i) {
      const auto& [convolution, filters] = terms_[i];
      const ConstMatrixView images = call.input(i).value;
      convolution.Forward(images, call.parameter(filters),
                          i == 0 ? call.parameter(bias_).data : nullptr, {call.output(), i > 0},
                          ScratchOf(call, convolution.ForwardScratch(images.rows)),
                          WinnersOf(call));
    }
  }

  void Backward(LayerCall& call) const override {
    for (int i = 0; i < static_cast<int>(terms_.size()); ++i) {
      const auto& [convolution, filters] = terms_[i];
      const ConstMatrixView images = call.input(i).value;
      convolution.Backward(images, call.parameter(filters), call.output_gradient(),
                           {.images = NextOrNone(call.input_gradient(i)),
                            .filters = NextOrNone(call.parameter_gradient(filters)),
                            .bias = NextOrNone(i == 0 ? call.parameter_gradient(bias_) : nullptr)},
                           ScratchOf(call, convolution.BackwardScratch(images.rows)),
                           WinnersOf(call));
    }
  }

  bool CanAbsorb(const Layer& consumer) const override {
    const auto* pool = dynamic_cast<const MaxOfTwoByTwo*>(&consumer);
    const Convolution& convolution = terms_[0].convolution;
    return terms_.size() == 1 && convolution.can_halve() && pool &&
           pool->Halves(convolution.shape().windows);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    std::vector<OnnxValue> terms;
    for (int i = 0; i < call.num_inputs(); ++i) {
      const ConvolutionShape& shape = terms_[i].convolution.shape();
      const auto& [y, x] = shape.windows;
      std::vector<OnnxValue> weights = {call.parameter(
          terms_[i].filters, {shape.filters, shape.channels / shape.groups, y.taps, x.taps})};
      if (i == 0 && bias_) weights.push_back(call.parameter(bias_, {shape.filters}));
      const OnnxDims pads = {y.padding, x.padding, std::max(y.Overhang(), 0),
                             std::max(x.Overhang(), 0)};
      terms.push_back(call.input(i)
                          .Reshape({-1, shape.channels, y.in, x.in})
                          .Op("Conv", weights,
                              {{"strides", OnnxDims{y.stride, x.stride}},
                               {"dilations", OnnxDims{y.dilation, x.dilation}},
                               {"pads", pads},
                               {"group", shape.groups}}));
    }
    return call.AsOutputRows(SumOf(terms));
  }

 private:
  struct Term {
    Convolution convolution;
    ParameterId filters;
  };

  // Null unless it has absorbed a pooling.
  View<Convolution::Winners> WinnersOf(LayerCall& call) const {
    const MatrixView out = call.output();
    if (out.cols == terms_[0].convolution.shape().output_width()) return {};
    return call.Scratch<Convolution::Winners>(1, out.rows, out.cols);
  }

  std::vector<Term> terms_;
  ParameterId bias_;  // One for each filter. The network applies any other.
};

LayerSpec Spec(const std::string& type, const std::string& doc) {
  return {
      .type = type,
      .doc = doc,
      .role = LayerSpec::Role::kActivated,
      .inputs =
          {{.name = "image", .kind = InputKind::kDense, .repeated = true, .has_parameter = true}},
      .has_bias = true,
      .options = {{"num_filters", OptionType::kInteger, "0",
                   "The number of output channels. Required."},
                  {"filter_size", OptionType::kText, "3",
                   "The kernel size: one number, or height and width as in `3x5`. The next three "
                   "options take the same forms."},
                  {"stride", OptionType::kText, "1", "The step between windows, in pixels."},
                  {"padding", OptionType::kText, "0", "Zeros added on each side."},
                  {"dilation", OptionType::kText, "1",
                   "The spacing between kernel elements, in pixels."},
                  {"groups", OptionType::kInteger, "1",
                   "Splits the channels and filters into groups. Each group of filters reads only "
                   "its own group of channels."},
                  {"channels", OptionType::kInteger, "0",
                   "The number of channels, for a square input whose image size is not known. 0 "
                   "uses the input's own, or else 1."},
                  {"shared_biases",
                   OptionType::kText,
                   "auto",
                   "Uses one bias per filter, not one per output value. `auto` does so unless the "
                   "layer has a conv_conf.",
                   {"auto", "true", "false"}}},
      .fields = {"conv_conf"},
      .example = Cat(
          R"(layers { name: "x" type: "data" size: 40 height: 5 width: 4 }
                        layers { name: "y" type: )",
          Quote(type),
          R"( input: "x" num_filters: 3 active_type: "tanh" options { key: "padding" value: "1" } })"),
      .independent_samples = true};
}

const RegisterLayer<Exconv> kExconv(
    Spec("exconv",
         "A convolution. Σ x_i ⋆ W_i + b, a cross-correlation with zero padding, and W_i laid out "
         "as [num_filters][channels / groups][y][x]. A side has ⌊(in + 2 padding - span) / stride⌋ "
         "+ 1 pixels, where span = (filter_size - 1) dilation + 1. Weights start normal with "
         "standard deviation √(2 / the values in a filter)."));

const RegisterLayer<Exconv> kCudnnConv(Spec("cudnn_conv",
                                            "Legacy PaddlePaddle's alias for exconv."));

}  // namespace
}  // namespace paddle_mini
