// Convolution by Winograd's transforms. Images are turned to [pixel][channel], cut into tiles and
// transformed; then each of a tile's 36 points is one matrix product over the channels. Backward is
// the adjoint of those steps, so both gradients share the transform of the output's gradient.

#include <algorithm>
#include <array>

#include "math/convolution_method.h"
#include "math/cpu/gemm.h"
#include "math/cpu/winograd_transform.h"

namespace paddle_mini::cpu {
namespace {

using winograd::kChannelGrain;
using winograd::kFilterSide;
using winograd::kOutputSide;
using winograd::kPoints;
using winograd::kTileSide;
using winograd::Transform;

constexpr int kTaps = kFilterSide * kFilterSide;

// Tiles are multiplied so many at a time.
constexpr int kBlockTiles = 48;

// Transformed filters are four times the size, and each thread sums a gradient of that size.
constexpr int64_t kMostChannelPairs = int64_t{256} * 256;

using Square = std::array<float*, kPoints>;

int TilesAlong(const WindowAxis& axis) { return (axis.out + kOutputSide - 1) / kOutputSide; }

// A matrix for each point.
struct Points {
  float* data;
  int rows;
  int cols;

  // The extra cache line keeps the points of one row from competing for one set of the cache.
  static int64_t Stride(int rows, int cols) { return int64_t{rows} * cols + kChannelGrain; }
  static int64_t Size(int rows, int cols) { return kPoints * Stride(rows, cols); }

  MatrixView operator[](int point) const { return {data + point * Stride(rows, cols), rows, cols}; }

  Square Row(int row) const {
    Square square;
    for (int point = 0; point < kPoints; ++point) square[point] = (*this)[point].Row(row);
    return square;
  }
};

// The images of a slice as [image][y][x][channel], and the square of them that each tile covers.
struct Pixels {
  float* data;
  float* outside;  // Stands for every pixel beyond the edge.
  int height;
  int width;
  int channels;
  int side;
  int padding_y = 0;
  int padding_x = 0;

  MatrixView Image(int image) const {
    return {data + int64_t{image} * height * width * channels, height * width, channels};
  }

  void Load(ConstMatrixView images) const {
    for (int image = 0; image < images.rows; ++image) {
      Transpose({images.Row(image), channels, height * width}, Image(image));
    }
    std::fill_n(outside, channels, 0.f);
  }

  void Store(MatrixView images) const {
    for (int image = 0; image < images.rows; ++image) {
      Transpose(Image(image), {images.Row(image), channels, height * width});
    }
  }

  Square Under(int image, int tile_y, int tile_x) const {
    const MatrixView pixels = Image(image);
    const int top = tile_y * kOutputSide - padding_y, left = tile_x * kOutputSide - padding_x;
    Square square;
    float** next = square.data();
    for (int y = top; y < top + side; ++y) {
      for (int x = left; x < left + side; ++x) {
        const bool inside = y >= 0 && y < height && x >= 0 && x < width;
        *next++ = inside ? pixels.Row(y * width + x) : outside;
      }
    }
    return square;
  }
};

class Winograd final : public ConvolutionMethod {
 public:
  explicit Winograd(const ConvolutionShape& shape)
      : shape_(shape),
        channels_(shape.channels),
        filters_(shape.filters),
        tiles_across_(TilesAlong(shape.windows.x)),
        tiles_(tiles_across_ * TilesAlong(shape.windows.y)) {
    const int64_t images = slice_images();
    ScratchParts parts;
    in_ = parts.Take(images * shape.input_width() + channels_);
    in_gradient_ = parts.Take(images * shape.input_width() + channels_);
    out_ = parts.Take(images * shape.output_width() + filters_);
    in_points_ = parts.Take(Points::Size(kBlockTiles, channels_));
    out_points_ = parts.Take(Points::Size(kBlockTiles, filters_));
    work_ = std::max(parts.size(), int64_t{kTaps} * channels_ * filters_);
  }

  int slice_images() const override { return std::max(kBlockTiles / tiles_, 1); }

  Memory MemoryFor(int /*images*/) const override {
    const int64_t size = Points::Size(channels_, filters_);
    return {.packed_filters = size, .filter_sums = size, .work = work_};
  }

  // Each point is [channel][filter], or its transpose for Backward.
  const float* Pack(ConstMatrixView filters, bool backward, float* packed,
                    float* work) const override {
    const Points points{packed, channels_, filters_};
    const MatrixView taps(work, channels_ * kTaps, filters_);
    Transpose(filters, taps);
    for (int channel = 0; channel < channels_; ++channel) {
      Apply(Transform::kFilter, TapsOf(taps, channel).data(), points.Row(channel).data(), filters_);
    }
    for (int point = 0; backward && point < kPoints; ++point) {
      Transpose(points[point], {work, filters_, channels_});
      std::copy_n(work, points[point].size(), points[point].data);
    }
    return packed;
  }

  const float* Unpack(const float* filter_sums, float* unpacked, float* work) const override {
    const Points points{const_cast<float*>(filter_sums), channels_, filters_};
    const MatrixView taps(work, channels_ * kTaps, filters_);
    for (int channel = 0; channel < channels_; ++channel) {
      Apply(Transform::kFilterAdjoint, points.Row(channel).data(), TapsOf(taps, channel).data(),
            filters_);
    }
    Transpose(taps, {unpacked, filters_, channels_ * kTaps});
    return unpacked;
  }

  bool works_by_pixel() const override { return true; }

  MatrixView ByPixel(const Slice& slice) const override {
    return {OutputAt(slice.work + out_).data, slice.images.rows * shape_.windows.places(),
            filters_};
  }

  void Forward(const Slice& slice, MatrixView out) const override {
    const Pixels in_pixels = InputAt(slice.work + in_), out_pixels = OutputAt(slice.work + out_);
    const Points filters{const_cast<float*>(slice.packed_filters), channels_, filters_};
    in_pixels.Load(slice.images);
    ForEachBlock(slice, [&](int first, const Points& in, const Points& products) {
      ToPoints(Transform::kInput, in_pixels, first, in);
      for (int point = 0; point < kPoints; ++point) {
        SmallGemm({.a = in[point], .b = filters[point], .c = products[point]});
      }
      ToPixels(Transform::kOutput, products, out_pixels, first);
    });
    if (out) out_pixels.Store(out);
  }

  void Backward(const Slice& slice, ConstMatrixView out_gradient, MatrixView image_gradient,
                float* filter_sums) const override {
    const Pixels in_pixels = InputAt(slice.work + in_), out_pixels = OutputAt(slice.work + out_);
    const Pixels gradient_pixels = InputAt(slice.work + in_gradient_);
    const Points filters{const_cast<float*>(slice.packed_filters), filters_, channels_};
    const Points sums{filter_sums, channels_, filters_};
    out_pixels.Load(out_gradient);
    if (filter_sums) in_pixels.Load(slice.images);
    if (image_gradient)
      std::fill_n(gradient_pixels.outside, channels_ + image_gradient.size(), 0.f);
    ForEachBlock(slice, [&](int first, const Points& in, const Points& arriving) {
      ToPoints(Transform::kOutputAdjoint, out_pixels, first, arriving);
      if (filter_sums) ToPoints(Transform::kInput, in_pixels, first, in);
      for (int point = 0; point < kPoints; ++point) {
        if (filter_sums) {
          SmallGemm({.a = in[point],
                     .b = arriving[point],
                     .c = sums[point],
                     .transpose_a = true,
                     .add = true});
        }
        if (image_gradient) SmallGemm({.a = arriving[point], .b = filters[point], .c = in[point]});
      }
      if (image_gradient) ToPixels(Transform::kInputAdjoint, in, gradient_pixels, first);
    });
    if (image_gradient) gradient_pixels.Store(image_gradient);
  }

 private:
  static Square TapsOf(MatrixView taps, int channel) {
    Square square = {};
    for (int tap = 0; tap < kTaps; ++tap) square[tap] = taps.Row(channel * kTaps + tap);
    return square;
  }

  Pixels InputAt(float* memory) const {
    const WindowAxis &y = shape_.windows.y, &x = shape_.windows.x;
    return {memory + channels_, memory, y.in, x.in, channels_, kTileSide, y.padding, x.padding};
  }

  Pixels OutputAt(float* memory) const {
    const WindowAxis &y = shape_.windows.y, &x = shape_.windows.x;
    return {memory + filters_, memory, y.out, x.out, filters_, kOutputSide};
  }

  // Calls body(first tile, points on the input's side, points on the output's).
  template <class Body>
  void ForEachBlock(const Slice& slice, const Body& body) const {
    const int tiles = slice.images.rows * tiles_;
    for (int first = 0; first < tiles; first += kBlockTiles) {
      const int count = std::min(kBlockTiles, tiles - first);
      body(first, Points{slice.work + in_points_, count, channels_},
           Points{slice.work + out_points_, count, filters_});
    }
  }

  Square Under(const Pixels& pixels, int tile) const {
    const int place = tile % tiles_;
    return pixels.Under(tile / tiles_, place / tiles_across_, place % tiles_across_);
  }

  void ToPoints(Transform transform, const Pixels& from, int first, const Points& to) const {
    for (int row = 0; row < to.rows; ++row) {
      Apply(transform, Under(from, first + row).data(), to.Row(row).data(), to.cols);
    }
  }

  void ToPixels(Transform transform, const Points& from, const Pixels& to, int first) const {
    for (int row = 0; row < from.rows; ++row) {
      Apply(transform, from.Row(row).data(), Under(to, first + row).data(), from.cols);
    }
  }

  ConvolutionShape shape_;
  int channels_;
  int filters_;
  int tiles_across_;
  int tiles_;  // In an image.
  // Offsets into a slice's working memory, and its size.
  int64_t in_;
  int64_t in_gradient_;
  int64_t out_;
  int64_t in_points_;
  int64_t out_points_;
  int64_t work_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> WinogradConvolution(const ConvolutionShape& shape) {
  for (const WindowAxis& axis : {shape.windows.y, shape.windows.x}) {
    const bool plain = axis.taps == kFilterSide && axis.stride == 1 && axis.dilation == 1;
    if (!plain || axis.out < kOutputSide) return nullptr;
  }
  if (shape.groups > 1 || shape.channels % kChannelGrain != 0 ||
      shape.filters % kChannelGrain != 0 ||
      int64_t{shape.channels} * shape.filters > kMostChannelPairs) {
    return nullptr;
  }
  return std::make_unique<Winograd>(shape);
}

}  // namespace paddle_mini::cpu
