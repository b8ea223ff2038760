#pragma once

#include "paddle_mini/onnx/onnx_graph.h"

namespace paddle_mini {

// What CalendarOf gives for a column of times: the month, the day, the weekday and the hour, side
// by side. ONNX has no calendar, so this counts whole cycles of 400, 100, 4 and 1 years, in years
// that begin in March and so end with their leap day.
inline OnnxValue CalendarInOnnx(OnnxValue times) {
  constexpr double kDay = 86'400, kCycle = 146'097, kDaysBefore1970 = 719'468, kFurthest = 1e7;
  constexpr double kShift = 100 * kCycle;  // Whole weeks too. Integers above 0 round down.
  const OnnxValue present = times.Op("Equal", {times});
  const OnnxValue seconds =
      present.Where(times, 0).Clip(-kFurthest * kDay, kFurthest * kDay) + kShift * kDay;
  const OnnxValue since_1970 = seconds.Cast(OnnxType::kInt64) / kDay;
  const auto modulo = [](OnnxValue a, double b) { return a.Op("Mod", {a.Scalar(b)}); };
  const OnnxValue of_cycle = modulo(since_1970 + kDaysBefore1970, kCycle);
  const OnnxValue of_century = modulo(of_cycle * 4 + 3, kCycle) / 4;
  const OnnxValue of_year = modulo(of_century * 4 + 3, 1461) / 4;
  const OnnxValue from_march = (of_year * 5 + 2) / 153;
  const OnnxValue whole =
      SideBySide({modulo(from_march + 2, 12) + 1, of_year - (from_march * 153 + 2) / 5 + 1,
                  modulo(since_1970 + 3, 7)});
  const OnnxValue hour = (seconds - since_1970.Cast(OnnxType::kDouble) * kDay) / 3600;
  return present.Where(SideBySide({whole.Cast(OnnxType::kDouble), hour}), times);
}

}  // namespace paddle_mini
