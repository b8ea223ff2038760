#include "layers/image/geometry.h"

#include <algorithm>
#include <cmath>

#include "paddle_mini/base/text.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

// Keeps every pixel's number within an int.
constexpr int64_t kMostWindowSetting = 1 << 15;

WindowAxis Slide(const LayerSetup& setup, const std::string& field, int pixels,
                 const WindowConfig& config, int64_t Extent::*side) {
  const auto checked = [&](const char* name, const Extent& extent, int least) {
    if (extent.*side < least || extent.*side > kMostWindowSetting) {
      setup.Reject(field, Cat("its ", name, " is ", extent.*side, ", but needs to be from ", least,
                              " to ", kMostWindowSetting, "."));
    }
    return static_cast<int>(extent.*side);
  };
  WindowAxis axis{.in = pixels,
                  .taps = checked("window size", config.size, 1),
                  .stride = checked("stride", config.stride, 1),
                  .padding = checked("padding", config.padding, 0),
                  .dilation = checked("dilation", config.dilation, 1)};
  const int span = (axis.taps - 1) * axis.dilation + 1;
  const int room = pixels + 2 * axis.padding - span + (config.round_up ? axis.stride - 1 : 0);
  if (room < 0) {
    setup.Reject(field, Cat("its window spans ", span, " pixels, but the image is ",
                            pixels + 2 * axis.padding, side == &Extent::y ? " high" : " wide",
                            " with its padding. Use a smaller window, or more padding."));
  }
  axis.out = room / axis.stride + 1;
  return axis;
}

}  // namespace

Extent ExtentOption(const LayerSetup& setup, const std::string& name) {
  const std::string& text = setup.options().Text(name);
  const std::vector<std::string_view> sides = Split(text, 'x');
  const std::optional<int> y = Parse<int>(sides.front()), x = Parse<int>(sides.back());
  if (sides.size() > 2 || !y || !x) {
    setup.Reject("options", Cat(name, " is ", Quote(text), ", but needs a whole number, or a ",
                                "height and a width as in \"3x5\"."));
  }
  return {*y, *x};
}

void CheckLegacyConf(const LayerSetup& setup, const std::string& field,
                     const google::protobuf::Message& conf,
                     std::initializer_list<std::string_view> replaced_options) {
  for (const Option& option : setup.config().options()) {
    if (std::ranges::count(replaced_options, option.key()) == 0) continue;
    setup.Reject(field, Cat("it has both ", field, " and the option ", Quote(option.key()),
                            ". Give the geometry in one of those ways."));
  }
  for (const std::string& name : ChangedFields(conf)) {
    if (!name.ends_with("_z")) continue;
    setup.Reject(field, Cat("it sets ", name, ", but 3-D images are not supported."));
  }
}

InputImage FindInputImage(const LayerSetup& setup, int input, const std::string& field,
                          int64_t channels, Extent stated) {
  const Shape& shape = setup.input(input);
  if (channels < 0) setup.Reject(field, "channels cannot be negative.");
  Extent size = stated;
  if (shape.image.height > 0 && shape.image.width > 0) {
    size = {shape.image.height, shape.image.width};
  } else if (stated.y == 0 || stated.x == 0) {
    channels = std::max<int64_t>(channels, 1);
    const int64_t pixels = shape.width / channels;
    size.y = size.x = std::llround(std::sqrt(pixels));
    if (channels * size.y * size.x != shape.width) {
      setup.RejectInput(input, "the size of its images",
                        Cat("They are not ", Count(channels, "square channel"), ". Give the data ",
                            "layer a height and a width, or this layer the option channels."));
    }
  }
  const bool fits = size.y <= shape.width && size.x <= shape.width;
  const int64_t planes = fits ? shape.width / (size.y * size.x) : 0;
  if (planes * size.y * size.x != shape.width || (channels > 0 && channels != planes)) {
    setup.RejectInput(
        input,
        Cat("width for ", channels > 0 ? Count(channels, "channel") : "whole channels", " of ",
            size.y, " x ", size.x, " pixels"),
        "Check the channels, and the height and width.");
  }
  return {static_cast<int>(planes), {static_cast<int>(size.y), static_cast<int>(size.x)}};
}

Windows SlideWindows(const LayerSetup& setup, const std::string& field, ImageSize image,
                     const WindowConfig& config) {
  return {Slide(setup, field, image.height, config, &Extent::y),
          Slide(setup, field, image.width, config, &Extent::x)};
}

void SetOutputPlanes(LayerSetup& setup, int planes, const Windows& windows) {
  if (int64_t{windows.y.out} * windows.x.out > Graph::kMostWidth / planes) {
    setup.Reject("", Cat("its output would be ", Count(planes, "channel"), " of ", windows.y.out,
                         " x ", windows.x.out, " pixels, but a row holds at most ",
                         Graph::kMostWidth, " values. Use fewer channels, or a larger stride."));
  }
  setup.SetOutputWidth(planes * windows.places());
  setup.SetOutputImage({windows.y.out, windows.x.out});
}

}  // namespace paddle_mini
