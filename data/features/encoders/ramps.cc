#include "data/features/encoders/ramps.h"

#include "paddle_mini/base/memory.h"

namespace paddle_mini {

int BinsOf(const FitCall& call) {
  constexpr int kMostBins = 1000;
  const int bins = call.config.bins();
  if (bins < 0 || bins > kMostBins)
    Fail(call.where, "bins is ", bins, ", but needs to be from 0 to ", kMostBins, ".");
  return bins;
}

void SetKnots(std::vector<double> values, FittedNumber& number) {
  std::ranges::sort(values);
  number.mutable_knots()->Assign(values.begin(), std::unique(values.begin(), values.end()));
}

OnnxValue RampsInOnnx(const FittedFeed& fitted, OnnxValue values, OnnxValue present) {
  OnnxDims columns;
  std::vector<double> starts, lengths, heights;
  for (int col = 0; col < fitted.numbers_size(); ++col) {
    const FittedNumber& number = fitted.numbers(col);
    for (int ramp = 0; ramp < NumRamps(number); ++ramp) {
      columns.push_back(col);
      starts.push_back(number.knots(ramp));
      lengths.push_back(number.knots(ramp + 1) - number.knots(ramp));
      heights.push_back(RampHeight(number));
    }
  }
  if (columns.empty()) return {};
  const OnnxValue along =
      (values.PickColumns(columns) - values.Vector(starts)) / values.Vector(lengths);
  const OnnxValue centered = along.Cast(OnnxType::kFloat).Clip(0, 1) - 0.5;
  const OnnxValue ramps = centered * centered.Vector(heights);
  return present ? present.PickColumns(columns).Where(ramps, 0) : ramps;
}

void ReservePacked(const EncodeCall& call, int width, Dataset::Part& part) {
  part.rows.count = call.table.num_rows;
  part.packed_width = width;
  const size_t size = static_cast<size_t>(part.rows.count) * width;
  if (size > part.packed.capacity())
    RequireRoom(8.0 * static_cast<double>(size), call.table.path + ": loading its numbers",
                "Set a shuffle_buffer.");
  part.packed.resize(size);
}

void ExpandPacked(const EncodeCall& call, std::function<void(const double*, float*)> expand,
                  Dataset::Part& part) {
  // A cost's rules are checked on expanded labels, and a small table is quicker to expand once.
  constexpr size_t kSmallBytes = 64 << 20;
  const size_t rows = part.rows.count, width = call.fitted.width();
  const size_t bytes = rows * width * sizeof(float);
  if (IsModelInput(call.slot.kind) && (!call.may_take || bytes > kSmallBytes)) {
    part.expand = std::move(expand);
    return;
  }
  part.rows.values.resize(rows * width);
  RowRanges(call.host, part.rows.count, bytes)
      .ForEach([&](int /*range*/, size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row)
          expand(part.packed.data() + row * part.packed_width, &part.rows.values[row * width]);
      });
  part.packed = std::vector<double>();
  part.packed_width = 0;
}

}  // namespace paddle_mini
