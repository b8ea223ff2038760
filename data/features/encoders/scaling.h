#pragma once

#include <algorithm>
#include <cmath>

#include "proto/model_file.pb.h"

namespace paddle_mini {

template <class T>
T SignedLog(T x) {
  return std::copysign(std::log1p(std::abs(x)), x);
}

inline bool FitsFloat(double x) { return std::abs(x) <= std::numeric_limits<float>::max(); }

inline std::vector<std::string> FeatureScalings() {
  return {"none", "max_abs", "standard", "log_standard"};
}

inline bool IsScaled(const FeedConfig& config) {
  return config.has_scaling() && config.scaling() != "none";
}

struct Scaling {
  double center = 0;
  double scale = 1;
};

// What one column's scaling is fitted on.
class Moments {
 public:
  void Add(double value, double times = 1) {
    if (times == 0) return;
    if (count_ == 0) origin_ = lowest_ = highest_ = value;
    count_ += times;
    sum_ += times * (value - origin_);
    squares_ += times * (value - origin_) * (value - origin_);
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
  }

  void Merge(const Moments& more) {
    if (count_ == 0) {
      *this = more;
    } else if (more.count_ > 0) {
      const double shift = more.origin_ - origin_;
      count_ += more.count_;
      sum_ += more.sum_ + more.count_ * shift;
      squares_ += more.squares_ + shift * (2 * more.sum_ + more.count_ * shift);
      lowest_ = std::min(lowest_, more.lowest_);
      highest_ = std::max(highest_, more.highest_);
    }
  }

  double count() const { return count_; }
  double lowest() const { return lowest_; }
  double highest() const { return highest_; }

  // A column that never varied gets `scale_if_constant`.
  Scaling Fit(std::string_view scaling, double scale_if_constant) const {
    if (scaling == "none") return {};
    const double mean = sum_ / std::max(count_, 1.0);
    double center = 0, spread = std::max(-lowest_, highest_);
    if (scaling == "min_max") {
      center = lowest_;
      spread = highest_ - lowest_;
    } else if (scaling.ends_with("standard")) {
      center = origin_ + mean;
      spread = std::sqrt(std::max(squares_ / std::max(count_, 1.0) - mean * mean, 0.0));
    }
    return {center, spread > 1e-30 ? 1 / spread : scale_if_constant};
  }

 private:
  double count_ = 0;
  double origin_ = 0;  // Taken off first, so that a large offset does not swamp a small spread.
  double sum_ = 0;
  double squares_ = 0;
  double lowest_ = 0;
  double highest_ = 0;
};

// Whether there is a center and a scale for each of so many columns, or none.
inline bool ScalesFit(const FittedFeed& fitted, int columns) {
  return (fitted.center().empty() || fitted.center_size() == columns) &&
         (fitted.scale().empty() || fitted.scale_size() == columns) &&
         (fitted.exact_center().empty() || fitted.exact_center_size() == columns);
}

// Appends a column's scaling.
inline void AddScaling(Scaling scaling, bool centers, FittedFeed& fitted) {
  if (centers) fitted.add_center(static_cast<float>(scaling.center));
  if (centers) fitted.add_exact_center(scaling.center);
  fitted.add_scale(static_cast<float>(scaling.scale));
}

inline float CenterOf(const FittedFeed& fitted, int col) {
  return fitted.center().empty() ? 0 : fitted.center(col);
}
inline float ScaleOf(const FittedFeed& fitted, int col) {
  return fitted.scale().empty() ? 1 : fitted.scale(col);
}

inline float Scaled(const FittedFeed& fitted, int col, double value) {
  const auto centered = [&](auto x, auto center) {
    return (fitted.signed_log() ? SignedLog(x) : x) - center;
  };
  return ScaleOf(fitted, col) *
         (fitted.exact_center().empty()
              ? centered(static_cast<float>(value), CenterOf(fitted, col))
              : static_cast<float>(centered(value, fitted.exact_center(col))));
}

}  // namespace paddle_mini
