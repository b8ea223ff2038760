#pragma once

#include <memory>

#include "math/device.h"
#include "math/gradient.h"
#include "math/windows.h"

namespace paddle_mini {

class ConvolutionMethod;

// An image is a row of [channel][y][x], and a filter is a row of [channel of its group][y][x].
struct ConvolutionShape {
  Windows windows;
  int channels = 1;
  int filters = 1;
  int groups = 1;  // Each group of filters reads only its own group of channels.

  int input_width() const { return channels * windows.pixels(); }
  int output_width() const { return filters * windows.places(); }
  int filter_width() const { return channels / groups * windows.taps(); }
};

// A cross-correlation with zero padding, prepared for one device. It is constant, so threads can
// share it if each brings its own scratch memory.
class Convolution {
 public:
  // Null where one is not wanted.
  struct Gradients {
    Gradient::Target images;
    Gradient::Target filters;
    Gradient::Target bias;
  };

  // A bit for each pixel of a 2 x 2 window that has its max.
  using Winners = uint16_t;

  // Takes the method that is quickest for this device and shape.
  Convolution(Device& device, const ConvolutionShape& shape);
  Convolution(Device& device, const ConvolutionShape& shape,
              std::unique_ptr<const ConvolutionMethod> method);
  Convolution(Convolution&&) noexcept;
  ~Convolution();

  const ConvolutionShape& shape() const { return shape_; }

  // The floats of scratch memory that a batch needs. Nothing is kept there between calls.
  int64_t ForwardScratch(int images) const;
  int64_t BackwardScratch(int images) const;

  // Whether it can also take the max of each 2 x 2 window, which takes 30% off training a small
  // network. It does so if it is given `winners`, which has the halved output's shape, and which
  // Forward leaves for Backward. Forward then has to overwrite.
  bool can_halve() const;

  // `bias` has a value for each filter, or is null.
  void Forward(ConstMatrixView images, ConstMatrixView filters, const float* bias,
               Gradient::Target out, float* scratch, View<Winners> winners = {}) const;
  void Backward(ConstMatrixView images, ConstMatrixView filters, ConstMatrixView out_gradient,
                const Gradients& gradients, float* scratch, View<Winners> winners = {}) const;

 private:
  struct Layout;
  Layout LayOut(int images, bool backward) const;

  Device& device_;
  ConvolutionShape shape_;
  std::unique_ptr<const ConvolutionMethod> method_;
};

}  // namespace paddle_mini
