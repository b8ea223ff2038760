#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "math/device.h"
#include "math/view.h"

namespace paddle_mini {

// Row-major storage on one device. It has no arithmetic: operations are free functions on views.
template <class T>
class Array {
 public:
  explicit Array(Device& device) : data_(nullptr, Release{&device}) {}
  Array(Device& device, int rows, int cols) : Array(device) { Resize(rows, cols); }

  Device& device() const { return *data_.get_deleter().device; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  size_t size() const { return static_cast<size_t>(rows_) * cols_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  View<T> view() { return {data(), rows_, cols_}; }
  View<const T> view() const { return {data(), rows_, cols_}; }

  // Keeps the values only if they fit in the memory held. That never shrinks, and grows with room
  // to spare, so batches of varying size soon stop allocating.
  View<T> Resize(int rows, int cols) {
    const size_t needed = std::max<size_t>(static_cast<size_t>(rows) * cols, 1);
    if (needed > capacity_) {
      const size_t capacity = capacity_ == 0 ? needed : needed + needed / 2;
      data_.reset(static_cast<T*>(device().Allocate(capacity * sizeof(T))));
      capacity_ = capacity;
    }
    rows_ = rows;
    cols_ = cols;
    return view();
  }

  // As Resize, but always keeps the rows that there are.
  void GrowRows(int rows) {
    if (static_cast<size_t>(rows) * cols_ > capacity_) {
      Array grown(device(), rows + rows / 2, cols_);
      if (size() > 0) device().Copy(grown.data(), data(), size() * sizeof(T));
      *this = std::move(grown);
    }
    rows_ = rows;
  }

  void Zero() { device().FillBytes(data(), 0, size() * sizeof(T)); }

  // Takes the shape of a column, unless it already has as many values.
  View<T> Upload(std::span<const T> values) {
    if (values.size() != size() || !data_) Resize(static_cast<int>(values.size()), 1);
    device().Upload(data(), values.data(), values.size_bytes());
    return view();
  }

 private:
  struct Release {
    Device* device;
    void operator()(T* memory) const { device->Free(memory); }
  };

  std::unique_ptr<T, Release> data_;
  size_t capacity_ = 0;
  int rows_ = 0;
  int cols_ = 0;
};

using Matrix = Array<float>;

// Puts the values, flat, in `values`, whose memory it reuses. Waits for the device.
template <class T>
void Download(Device& device, View<T> from, std::vector<std::remove_const_t<T>>& values) {
  values.resize(from.size());
  if (values.empty()) return;
  const int pieces = from.stride == from.cols ? 1 : from.rows;
  const size_t length = values.size() / pieces;
  for (int piece = 0; piece < pieces; ++piece) {
    device.Download(&values[piece * length], from.Row(piece), length * sizeof(T));
  }
}

template <class T>
std::vector<std::remove_const_t<T>> Download(Device& device, View<T> from) {
  std::vector<std::remove_const_t<T>> values;
  Download(device, from, values);
  return values;
}

template <class T>
std::vector<T> Download(const Array<T>& from) {
  return Download(from.device(), from.view());
}

}  // namespace paddle_mini
