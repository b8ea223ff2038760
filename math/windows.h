#pragma once

#include "math/scalar.h"
#include "math/view.h"

namespace paddle_mini {

// How a window slides along one axis of an image.
struct WindowAxis {
  struct Range {
    int first;
    int count;
  };

  int in = 1;    // Pixels.
  int out = 1;   // Places of the window.
  int taps = 1;  // Pixels that the window reads.
  int stride = 1;
  int padding = 0;
  int dilation = 1;

  // The pixel under a tap. It may lie outside the image.
  PM_HOST_DEVICE int Pixel(int place, int tap) const {
    return place * stride - padding + tap * dilation;
  }

  // How far the last window reaches past the image. It is negative if it stops short.
  int Overhang() const { return Pixel(out - 1, taps - 1) + 1 - in; }

  // The places at which a tap lies inside the image.
  PM_HOST_DEVICE Range Inside(int tap) const {
    const int first = PlacesBefore(0, tap);
    return {first, PlacesBefore(in, tap) - first};
  }

 private:
  PM_HOST_DEVICE int PlacesBefore(int pixel, int tap) const {
    const int distance = pixel - Pixel(0, tap);
    return distance <= 0 ? 0 : Min((distance - 1) / stride + 1, out);
  }
};

// The windows of a convolution or a pooling, over one plane. Planes and taps are row-major.
struct Windows {
  WindowAxis y;
  WindowAxis x;

  PM_HOST_DEVICE int pixels() const { return y.in * x.in; }
  PM_HOST_DEVICE int places() const { return y.out * x.out; }
  PM_HOST_DEVICE int taps() const { return y.taps * x.taps; }

  // Calls f(place, pixel) wherever `tap` lies inside the image. No place or pixel comes twice, so f
  // may write to either.
  template <class Lanes, class F>
  PM_HOST_DEVICE void ForTap(int tap, Lanes lanes, const F& f) const {
    const int tap_y = tap / x.taps, tap_x = tap % x.taps;
    const WindowAxis::Range rows = y.Inside(tap_y), cols = x.Inside(tap_x);
    for (int row = rows.first; row < rows.first + rows.count; ++row) {
      const int64_t place = row * x.out + cols.first;
      const int64_t pixel = int64_t{y.Pixel(row, tap_y)} * x.in + x.Pixel(cols.first, tap_x);
      lanes.For(cols.count, [&](int i) { f(place + i, pixel + int64_t{i} * x.stride); });
    }
  }
};

// `value` or 0. A branch here would be taken at random.
PM_HOST_DEVICE float Where(bool condition, float value) {
  return BitCast<float>(BitCast<int32_t>(value) & -static_cast<int32_t>(condition));
}

// Passes on a NaN in either, with no branch: a float whose bits are all set is one.
PM_HOST_DEVICE float Larger(float a, float b) {
  return BitCast<float>(BitCast<int32_t>(Max(a, b)) | -static_cast<int32_t>(b != b));
}

// Plane number `index` of a batch whose rows are each `channels` planes of `size` values.
template <class T>
PM_HOST_DEVICE T* PlaneOf(View<T> images, int index, int channels, int size) {
  return images.Row(index / channels) + index % channels * size;
}

}  // namespace paddle_mini
