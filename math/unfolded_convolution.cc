// Convolution as a matrix product, often called im2col. The unfolded images have a row for each
// channel and tap, and a column for each image and place.

#include "math/convolution_method.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct UnfoldKernel {
  Windows windows;
  ConstMatrixView images;
  MatrixView unfolded;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int item, Lanes lanes) const {
    const int image = item / unfolded.rows, row = item % unfolded.rows;
    const float* from = &images(image, row / windows.taps() * windows.pixels());
    float* to = &unfolded(row, image * windows.places());
    lanes.For(windows.places(), [&](int place) { to[place] = 0; });
    windows.ForTap(row % windows.taps(), lanes,
                   [&](int64_t place, int64_t pixel) { to[place] = from[pixel]; });
  }
};

// Each pixel becomes the sum of the values that unfolding would copy from it.
struct FoldKernel {
  Windows windows;
  int channels;
  ConstMatrixView unfolded;
  MatrixView images;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const int image = plane / channels, channel = plane % channels;
    float* to = &images(image, channel * windows.pixels());
    lanes.For(windows.pixels(), [&](int pixel) { to[pixel] = 0; });
    for (int tap = 0; tap < windows.taps(); ++tap) {
      const float* from = &unfolded(channel * windows.taps() + tap, image * windows.places());
      windows.ForTap(tap, lanes, [&](int64_t place, int64_t pixel) { to[pixel] += from[place]; });
    }
  }
};

// Transposes a matrix of planes: [image][filter][place] to [filter][image][place], or back.
struct SwapPlanesKernel {
  int places;
  ConstMatrixView from;
  MatrixView to;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    to(col / places, row * places + col % places) = from(row, col);
  }
};

struct AddTransposedKernel {
  ConstMatrixView from;
  MatrixView to;

  PM_HOST_DEVICE void operator()(int row, int col) const { to(col, row) += from(row, col); }
};

class Unfolded final : public ConvolutionMethod {
 public:
  Unfolded(const ConvolutionShape& shape, int slice_images)
      : shape_(shape),
        slice_images_(slice_images),
        places_(shape.windows.places()),
        unfolded_rows_(shape.groups * shape.filter_width()) {}

  int slice_images() const override { return slice_images_; }

  Memory MemoryFor(int images) const override {
    return {.packed_filters = 0,
            .filter_sums = int64_t{shape_.filters} * shape_.filter_width(),
            .work = (int64_t{unfolded_rows_} + shape_.filters) * images * places_ +
                    int64_t{unfolded_rows_} * shape_.filters};
  }

  const float* Pack(ConstMatrixView filters, bool /*backward*/, float* /*packed*/,
                    float* /*work*/) const override {
    return filters.data;
  }

  const float* Unpack(const float* filter_sums, float* /*unpacked*/,
                      float* /*work*/) const override {
    return filter_sums;
  }

  bool works_by_pixel() const override { return shape_.groups == 1; }

  MatrixView ByPixel(const Slice& slice) const override {
    return {ByFilter(slice).data, slice.images.rows * places_, shape_.filters};
  }

  void Forward(const Slice& slice, MatrixView out) const override {
    const MatrixView unfolded = Unfold(slice);
    if (!out) {
      return slice.device.Multiply({.a = unfolded,
                                    .b = Filters(slice.packed_filters),
                                    .c = ByPixel(slice),
                                    .transpose_a = true,
                                    .transpose_b = true});
    }
    const MatrixView by_filter =
        out.rows == 1 ? MatrixView(out.data, shape_.filters, places_) : ByFilter(slice);
    for (int group = 0; group < shape_.groups; ++group) {
      slice.device.Multiply({.a = Part(Filters(slice.packed_filters), group),
                             .b = Part(unfolded, group),
                             .c = Part(by_filter, group)});
    }
    if (out.rows > 1) SwapPlanes(slice.device, by_filter, out);
  }

  void Backward(const Slice& slice, ConstMatrixView out_gradient, MatrixView image_gradient,
                float* filter_sums) const override {
    if (!out_gradient) return BackwardByPixel(slice, image_gradient, filter_sums);
    ConstMatrixView by_filter(out_gradient.data, shape_.filters, places_);
    if (out_gradient.rows > 1) {
      by_filter = ByFilter(slice);
      SwapPlanes(slice.device, out_gradient, ByFilter(slice));
    }
    const MatrixView unfolded = filter_sums ? Unfold(slice) : UnfoldedIn(slice);
    for (int group = 0; filter_sums && group < shape_.groups; ++group) {
      slice.device.Multiply({.a = Part(by_filter, group),
                             .b = Part(unfolded, group),
                             .c = Part(Filters(filter_sums), group),
                             .transpose_b = true,
                             .add = true});
    }
    if (!image_gradient) return;
    for (int group = 0; group < shape_.groups; ++group) {
      slice.device.Multiply({.a = Part(Filters(slice.packed_filters), group),
                             .b = Part(by_filter, group),
                             .c = Part(unfolded, group),
                             .transpose_a = true});
    }
    Fold(slice, image_gradient);
  }

 private:
  void BackwardByPixel(const Slice& slice, MatrixView image_gradient, float* filter_sums) const {
    const MatrixView arriving = ByPixel(slice);
    if (filter_sums) {
      // There are more filters than taps, so the product has a column for each filter.
      const MatrixView by_tap(arriving.Row(arriving.rows), unfolded_rows_, shape_.filters);
      slice.device.Multiply({.a = Unfold(slice), .b = arriving, .c = by_tap});
      ForEachElement(slice.device, by_tap.rows, by_tap.cols,
                     AddTransposedKernel{by_tap, Filters(filter_sums)});
    }
    if (!image_gradient) return;
    slice.device.Multiply({.a = Filters(slice.packed_filters),
                           .b = arriving,
                           .c = UnfoldedIn(slice),
                           .transpose_a = true,
                           .transpose_b = true});
    Fold(slice, image_gradient);
  }

  void Fold(const Slice& slice, MatrixView image_gradient) const {
    ForEachRow(slice.device, image_gradient.rows * shape_.channels,
               int64_t{places_} * shape_.windows.taps(),
               FoldKernel{shape_.windows, shape_.channels, UnfoldedIn(slice), image_gradient});
  }

  template <class T>
  View<T> Filters(T* values) const {
    return {values, shape_.filters, shape_.filter_width()};
  }

  template <class T>
  View<T> Part(View<T> matrix, int group) const {
    const int rows = matrix.rows / shape_.groups;
    return matrix.Rows(group * rows, rows);
  }

  MatrixView UnfoldedIn(const Slice& slice) const {
    return {slice.work, unfolded_rows_, slice.images.rows * places_};
  }

  MatrixView ByFilter(const Slice& slice) const {
    return UnfoldedIn(slice).Rows(unfolded_rows_, shape_.filters);
  }

  MatrixView Unfold(const Slice& slice) const {
    const MatrixView unfolded = UnfoldedIn(slice);
    ForEachRow(slice.device, slice.images.rows * unfolded_rows_, places_,
               UnfoldKernel{shape_.windows, slice.images, unfolded});
    return unfolded;
  }

  void SwapPlanes(Device& device, ConstMatrixView from, MatrixView to) const {
    ForEachElement(device, from.rows, from.cols, SwapPlanesKernel{places_, from, to});
  }

  ConvolutionShape shape_;
  int slice_images_;
  int places_;
  int unfolded_rows_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> UnfoldedConvolution(const ConvolutionShape& shape,
                                                       int slice_images) {
  return std::make_unique<Unfolded>(shape, slice_images);
}

}  // namespace paddle_mini
