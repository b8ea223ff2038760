#pragma once

#include <memory>

#include "math/convolution.h"

namespace paddle_mini {

// One way to convolve a slice of a batch, on one thread or on a GPU. Convolution does the rest: it
// cuts the batch, shares it among threads, applies the bias and sums the threads' gradients.
class ConvolutionMethod {
 public:
  // In floats.
  struct Memory {
    int64_t packed_filters;
    int64_t filter_sums;  // The filters' gradient, in the method's own layout.
    int64_t work;
  };

  struct Slice {
    Device& device;
    ConstMatrixView images;
    const float* packed_filters;
    float* work;
  };

  virtual ~ConvolutionMethod() = default;

  // The most images in a slice, and what a slice of `images` needs.
  virtual int slice_images() const = 0;
  virtual Memory MemoryFor(int images) const = 0;

  // Returns the filters as Forward reads them, or Backward: in `packed`, or where they were.
  virtual const float* Pack(ConstMatrixView filters, bool backward, float* packed,
                            float* work) const = 0;

  // Some methods can hold a slice's output, or its gradient, with a row for each pixel. This is
  // where, in the slice's working memory.
  virtual bool works_by_pixel() const { return false; }
  virtual MatrixView ByPixel(const Slice& /*slice*/) const { return {}; }

  // Overwrites `out` or, if that is null, ByPixel.
  virtual void Forward(const Slice& slice, MatrixView out) const = 0;

  // Overwrites `image_gradient` and adds to `filter_sums`. Either may be null. A null
  // `out_gradient` stands for ByPixel.
  virtual void Backward(const Slice& slice, ConstMatrixView out_gradient, MatrixView image_gradient,
                        float* filter_sums) const = 0;

  // Returns the sums laid out as filters are: in `unpacked`, or where they were.
  virtual const float* Unpack(const float* filter_sums, float* unpacked, float* work) const = 0;
};

// Hands out consecutive parts of some scratch memory, each on a cache line of its own.
class ScratchParts {
 public:
  // Returns the part's offset.
  int64_t Take(int64_t floats) {
    constexpr int kLine = 16;
    const int64_t offset = size_;
    size_ += (floats + kLine - 1) / kLine * kLine;
    return offset;
  }
  int64_t size() const { return size_; }

 private:
  int64_t size_ = 0;
};

// Copies each window into a column and multiplies: any shape, on any device.
std::unique_ptr<ConvolutionMethod> UnfoldedConvolution(const ConvolutionShape& shape,
                                                       int slice_images);

namespace cpu {

// Any shape.
std::unique_ptr<ConvolutionMethod> OneDnnConvolution(const ConvolutionShape& shape);

// 3 x 3 filters at stride 1. Null for a shape that it does not suit.
std::unique_ptr<ConvolutionMethod> WinogradConvolution(const ConvolutionShape& shape);

}  // namespace cpu
}  // namespace paddle_mini
