#pragma once

#include <string>

#include "math/windows.h"
#include "paddle_mini/layer.h"

// How the image layers find the shapes of their inputs and outputs. These reject what does not
// fit, and blame the config's `field`.

namespace paddle_mini {

// Sizes as a config gives them, before they are checked.
struct Extent {
  int64_t y = 0;
  int64_t x = 0;
};

struct WindowConfig {
  Extent size;
  Extent stride;
  Extent padding;
  Extent dilation = {1, 1};
  bool round_up = false;
};

struct InputImage {
  int channels;
  ImageSize size;
};

// A layer that may take just the max of each 2 x 2 window, which a convolution can do for it.
class MaxOfTwoByTwo {
 public:
  virtual bool Halves(const Windows& producer) const = 0;

 protected:
  ~MaxOfTwoByTwo() = default;
};

// An option written as "3", or as "3x5" for a height and a width.
Extent ExtentOption(const LayerSetup& setup, const std::string& name);

// Legacy's `conf` of an input takes the place of the options, and may not describe a volume.
void CheckLegacyConf(const LayerSetup& setup, const std::string& field,
                     const google::protobuf::Message& conf,
                     std::initializer_list<std::string_view> replaced_options);

// The size is the producer's if it has one, or else `stated`, or else a square. A 0 is not stated.
InputImage FindInputImage(const LayerSetup& setup, int input, const std::string& field,
                          int64_t channels, Extent stated);

// The size that a ConvConfig, PoolConfig or ImageConfig states for its input.
template <class Conf>
Extent StatedSize(const Conf& conf) {
  return {conf.has_img_size_y() ? conf.img_size_y() : conf.img_size(), conf.img_size()};
}

Windows SlideWindows(const LayerSetup& setup, const std::string& field, ImageSize image,
                     const WindowConfig& config);

void SetOutputPlanes(LayerSetup& setup, int planes, const Windows& windows);

}  // namespace paddle_mini
