// Every step works on columns, with a channel's numbers repeated for each of its pixels. So the
// same kernels are quick on images and on plain rows, whose channels have one pixel each.

#include "layers/image/geometry.h"
#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx_form.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

// Rows of scratch memory, each with a value for every column.
enum Row { kMean, kVariance, kInverseSpread, kScale, kShift, kMeanSlope, kSpreadSlope, kNumRows };

// Replaces the columns' sums with their channel's sum over `count`, and puts the sum in `totals`.
struct ChannelMeanKernel {
  float* sums;
  int pixels;
  double count;
  Gradient::Target totals;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int channel, Lanes lanes) const {
    float* columns = sums + int64_t{channel} * pixels;
    const double total = lanes.Sum(pixels, [&](int i) { return double{columns[i]}; });
    const auto mean = static_cast<float>(total / count);
    lanes.For(pixels, [&](int i) { columns[i] = mean; });
    if (totals) lanes.Once([&] { totals.Put(0, channel, static_cast<float>(total)); });
  }
};

struct SquaredDeviationKernel {
  ConstMatrixView x;
  ConstMatrixView table;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float deviation = x(row, col) - table(kMean, col);
    out(row, col) = deviation * deviation;
  }
};

struct MoveStatisticsKernel {
  ConstMatrixView table;
  int pixels;
  float kept;
  MatrixView means;
  MatrixView variances;

  PM_HOST_DEVICE void operator()(int /*row*/, int channel) const {
    const float variance = table(kVariance, channel * pixels);
    if (!(variance < kInfinity)) return;  // Also true if the mean is not finite.
    means(0, channel) = kept * means(0, channel) + (1 - kept) * table(kMean, channel * pixels);
    variances(0, channel) = kept * variances(0, channel) + (1 - kept) * variance;
  }
};

struct FillTableKernel {
  const float* means;  // Null: the table has the batch's statistics.
  const float* variances;
  const float* gains;
  const float* shifts;
  float epsilon;
  int pixels;
  MatrixView table;

  PM_HOST_DEVICE void operator()(int channel, int pixel) const {
    const int col = channel * pixels + pixel;
    if (means) table(kMean, col) = means[channel];
    const float variance = means ? Max(variances[channel], 0.f) : table(kVariance, col);
    table(kInverseSpread, col) = 1 / Sqrt(variance + epsilon);
    table(kScale, col) = gains[channel] * table(kInverseSpread, col);
    table(kShift, col) = shifts ? shifts[channel] : 0;
  }
};

struct NormalizeKernel {
  ConstMatrixView x;
  ConstMatrixView table;
  MatrixView y;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    y(row, col) = (x(row, col) - table(kMean, col)) * table(kScale, col) + table(kShift, col);
  }
};

PM_HOST_DEVICE float Standardized(ConstMatrixView x, ConstMatrixView table, int row, int col) {
  return (x(row, col) - table(kMean, col)) * table(kInverseSpread, col);
}

struct GainSlopeKernel {
  ConstMatrixView x;
  ConstMatrixView table;
  ConstMatrixView dy;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out(row, col) = dy(row, col) * Standardized(x, table, row, col);
  }
};

struct InputSlopeKernel {
  ConstMatrixView x;
  ConstMatrixView table;
  ConstMatrixView dy;
  bool from_batch;
  Gradient::Target dx;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float through_statistics =
        table(kMeanSlope, col) + table(kSpreadSlope, col) * Standardized(x, table, row, col);
    dx.Put(row, col, table(kScale, col) * (dy(row, col) - (from_batch ? through_statistics : 0)));
  }
};

// Where the input's size is not known, only the number of its channels matters.
int ReadChannels(LayerSetup& setup) {
  const Shape& input = setup.input(0);
  const auto& inputs = setup.config().inputs();
  std::string field = "options";
  int64_t channels = setup.options().Integer("channels");
  Extent size;
  if (!inputs.empty() && inputs[0].has_image_conf()) {
    field = "inputs[0].image_conf";
    CheckLegacyConf(setup, field, inputs[0].image_conf(), {"channels"});
    channels = inputs[0].image_conf().channels();
    size = StatedSize(inputs[0].image_conf());
  }
  if (size.x > 0 || input.image.width > 0) {
    const InputImage image = FindInputImage(setup, 0, field, channels, size);
    setup.SetOutputImage(image.size);
    return image.channels;
  }
  if (channels < 0 || (channels > 0 && input.width % channels != 0)) {
    setup.Reject(field, Cat("channels is ", channels, ", but needs to divide its input's width, ",
                            input.width, "."));
  }
  return channels > 0 ? static_cast<int>(channels) : input.width;
}

void CheckInputs(const LayerSetup& setup) {
  const LayerConfig& config = setup.config();
  const auto repeats_first = [&](int i) {
    return config.inputs_size() == 0
               ? config.input(i) == config.input(0)
               : config.inputs(i).input_layer_name() == config.inputs(0).input_layer_name() &&
                     !config.inputs(i).has_image_conf();
  };
  if (setup.num_inputs() == 1 || (setup.num_inputs() == 3 && repeats_first(1) && repeats_first(2)))
    return;
  setup.Reject("",
               "it takes one input. To name the moving mean and variance, give that input three "
               "times, with any image_conf on the first.");
}

class BatchNorm final : public Layer, public OnnxForm {
 public:
  explicit BatchNorm(LayerSetup& setup)
      : channels_(ReadChannels(setup)),
        pixels_(setup.input(0).width / channels_),
        epsilon_(setup.options().Number("epsilon")),
        kept_(setup.options().Number("moving_average_fraction")),
        use_global_stats_(setup.options().Flag("use_global_stats")) {
    CheckInputs(setup);
    if (epsilon_ <= 0) setup.Reject("epsilon", "epsilon needs to be above 0. Try 1e-5.");
    if (kept_ < 0 || kept_ > 1) {
      setup.Reject("moving_average_fraction", "moving_average_fraction needs to be from 0 to 1.");
    }
    setup.SetOutputWidth(setup.input(0).width);
    gains_ = setup.Weight(0, {.rows = 1, .cols = channels_, .initial_std = 0, .initial_mean = 1});
    const auto statistic = [&](int index) {
      const ParameterShape shape{.rows = 1, .cols = channels_, .initial_std = 0, .is_static = true};
      return setup.num_inputs() > 1 ? setup.Weight(index, shape)
                                    : setup.OwnParameter(Cat("w", index), shape);
    };
    means_ = statistic(1);
    variances_ = statistic(2);
    shifts_ = setup.Bias({.rows = 1, .cols = channels_, .initial_std = 0});
  }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    const MatrixView table = Table(call);
    if (FromBatch(call)) Measure(call);
    ForEachElement(call.device(), channels_, pixels_,
                   FillTableKernel{FromBatch(call) ? nullptr : call.parameter(means_).data,
                                   call.parameter(variances_).data, call.parameter(gains_).data,
                                   call.parameter(shifts_).data, epsilon_, pixels_, table});
    ForEachElement(call.device(), x.rows, x.cols, NormalizeKernel{x, table, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value, dy = call.output_gradient(), table = Table(call);
    const MatrixView gain_slopes = call.Scratch(1, x.rows, x.cols);
    ForEachElement(call.device(), x.rows, x.cols, GainSlopeKernel{x, table, dy, gain_slopes});
    Average(call, gain_slopes, kSpreadSlope, NextOrNone(call.parameter_gradient(gains_)));
    Average(call, dy, kMeanSlope, NextOrNone(call.parameter_gradient(shifts_)));
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachElement(call.device(), x.rows, x.cols,
                     InputSlopeKernel{x, table, dy, FromBatch(call), dx});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    if (!use_global_stats_) call.Reject("use_global_stats: false");
    const auto by_channel = [&](ParameterId id) { return call.parameter(id, {channels_}); };
    const OnnxValue x = call.input(0).Reshape({-1, channels_, pixels_});
    const OnnxValue shifts =
        shifts_ ? by_channel(shifts_) : x.Vector(std::vector<double>(channels_));
    return call.AsOutputRows(
        x.Op("BatchNormalization",
             {by_channel(gains_), shifts, by_channel(means_), by_channel(variances_).Op("Relu")},
             {{"epsilon", epsilon_}}));
  }

 private:
  bool FromBatch(const LayerCall& call) const { return call.training() || !use_global_stats_; }
  MatrixView Table(LayerCall& call) const { return call.Scratch(0, kNumRows, channels_ * pixels_); }

  // Fills a row of the table with each channel's mean of `values`.
  void Average(LayerCall& call, ConstMatrixView values, Row row,
               Gradient::Target totals = {}) const {
    const MatrixView sums = Table(call).Rows(row, 1);
    PutColumnSums(call.device(), values, {sums, false});
    const double count = static_cast<double>(values.rows) * pixels_;
    ForEachRow(call.device(), channels_, pixels_,
               ChannelMeanKernel{sums.data, pixels_, count, totals});
  }

  // Two passes, since E[x²] - μ² loses the variance of values that are far from 0.
  void Measure(LayerCall& call) const {
    const ConstMatrixView x = call.input(0).value, table = Table(call);
    Average(call, x, kMean);
    ForEachElement(call.device(), x.rows, x.cols, SquaredDeviationKernel{x, table, call.output()});
    Average(call, call.output(), kVariance);
    if (const MatrixView means = call.statistics(means_)) {
      ForEachElement(
          call.device(), 1, channels_,
          MoveStatisticsKernel{table, pixels_, kept_, means, call.statistics(variances_)});
    }
  }

  int channels_;
  int pixels_;
  float epsilon_;
  float kept_;
  bool use_global_stats_;
  ParameterId gains_;
  ParameterId means_;
  ParameterId variances_;
  ParameterId shifts_;
};

LayerSpec Spec(const std::string& type, const std::string& doc) {
  return {
      .type = type,
      .doc = doc,
      .role = LayerSpec::Role::kActivated,
      .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true, .has_parameter = true}},
      .has_bias = true,
      .options = {{"epsilon", OptionType::kNumber, "1e-5", "Added to the variance."},
                  {"moving_average_fraction", OptionType::kNumber, "0.9",
                   "The fraction of the moving average that is kept at each batch, which is 1 "
                   "minus PyTorch's momentum."},
                  {"use_global_stats", OptionType::kFlag, "true",
                   "Outside training, use the moving averages and not the batch's statistics."},
                  {"channels", OptionType::kInteger, "0",
                   "The number of channels, for an input whose image size is not known. 0 uses the "
                   "image's channels, or else treats each column as one."}},
      .fields = {"image_conf"},
      .example = Cat(R"(layers { name: "x" type: "data" size: 12 height: 3 width: 2 }
                        layers { name: "y" type: )",
                     Quote(type), R"( input: "x" active_type: "tanh" })")};
}

const RegisterLayer<BatchNorm> kBatchNorm(Spec(
    "batch_norm",
    "Batch normalisation (Ioffe and Szegedy, 2015) of one input. γ (x - μ) / √(v + epsilon) + β "
    "for "
    "each channel. Training takes μ and the biased v from the batch's rows and pixels, and keeps "
    "their moving averages, which start at 0, for all other uses. γ, μ and v are the parameters "
    "w0, "
    "w1 and w2, and β is the bias."));

const RegisterLayer<BatchNorm> kCudnnBatchNorm(Spec("cudnn_batch_norm",
                                                    "Legacy PaddlePaddle's alias for batch_norm."));

}  // namespace
}  // namespace paddle_mini
