#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "data/notes.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx/onnx_graph.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

template <class T>
T SignedLog(T x) {
  return std::copysign(std::log1p(std::abs(x)), x);
}

inline OnnxValue SignedLog(OnnxValue x) { return x.Op("Sign") * (x.Op("Abs") + 1).Op("Log"); }

inline bool FitsFloat(double x) { return std::abs(x) <= std::numeric_limits<float>::max(); }

inline std::vector<std::string> FeatureScalings() {
  return {"none", "max_abs", "centered_max_abs", "standard", "log_standard"};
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
    MeetEnds(value, times, value, times);
  }

  void Merge(const Moments& more) {
    if (count_ == 0) {
      *this = more;
    } else if (more.count_ > 0) {
      const double shift = more.origin_ - origin_;
      count_ += more.count_;
      sum_ += more.sum_ + more.count_ * shift;
      squares_ += more.squares_ + shift * (2 * more.sum_ + more.count_ * shift);
      MeetEnds(more.lowest_, more.at_lowest_, more.highest_, more.at_highest_);
    }
  }

  double count() const { return count_; }
  double lowest() const { return lowest_; }
  double highest() const { return highest_; }
  double mean() const { return origin_ + (count_ > 0 ? sum_ / count_ : 0); }

  // A rare extreme value that inflates the column's spread a hundredfold, if there is one.
  std::optional<double> Outlier() const {
    for (const auto& [value, times] : {std::pair(highest_, at_highest_), {lowest_, at_lowest_}}) {
      if (20 * times > count_) continue;
      Moments rest = *this;
      rest.count_ -= times;
      rest.sum_ -= times * (value - origin_);
      rest.squares_ -= times * (value - origin_) * (value - origin_);
      // Less than this may be what rounding left of a column with two values.
      const double least = 1e-13 * squares_ / count_;
      if (rest.Variance() > least && Variance() > 1e4 * rest.Variance()) return value;
    }
    return std::nullopt;
  }

  // A column that never varied gets `scale_if_constant`.
  Scaling Fit(std::string_view scaling, double scale_if_constant) const {
    if (scaling == "none") return {};
    double center = 0, spread = std::max(-lowest_, highest_);
    if (scaling == "min_max") {
      center = lowest_;
      spread = highest_ - lowest_;
    } else if (scaling.ends_with("standard")) {
      center = mean();
      spread = std::sqrt(Variance());
    } else if (const double half = (highest_ - lowest_) / 2;
               scaling == "centered_max_abs" && half > 0 && spread > 3 * half) {
      center = lowest_ + half;
      spread = half;
    }
    return {center, spread > 1e-30 ? 1 / spread : scale_if_constant};
  }

 private:
  double Variance() const {
    const double shift = count_ > 0 ? sum_ / count_ : 0;
    return count_ > 0 ? std::max(squares_ / count_ - shift * shift, 0.0) : 0;
  }

  void MeetEnds(double lowest, double at_lowest, double highest, double at_highest) {
    if (lowest <= lowest_)
      at_lowest_ = (lowest == std::exchange(lowest_, lowest) ? at_lowest_ : 0) +
                   static_cast<float>(at_lowest);
    if (highest >= highest_)
      at_highest_ = (highest == std::exchange(highest_, highest) ? at_highest_ : 0) +
                    static_cast<float>(at_highest);
  }

  double count_ = 0;
  double origin_ = 0;  // Taken off first, so that a large offset does not swamp a small spread.
  double sum_ = 0;
  double squares_ = 0;
  double lowest_ = 0;
  double highest_ = 0;
  float at_lowest_ = 0;  // How many have that value, as long as that is few enough to matter.
  float at_highest_ = 0;
};

// `what` starts the note, and names the column.
inline void NoteOutlier(const Moments& moments, const std::string& what, std::string_view advice,
                        Notes& notes) {
  if (const std::optional<double> value = moments.Outlier()) {
    notes.Add(Cat(" is so far from the other values that it sets their scale. If it marks a "
                  "missing value, ",
                  advice),
              Cat(what, " has the value ", Short(*value, 9), ", which"));
  }
}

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
