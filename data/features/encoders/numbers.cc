// A table's columns of numbers, with gaps.

#include "data/features/encoders/numbers.h"

#include <atomic>

#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"
#include "data/io/finite_float.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

constexpr int kMostBins = 1000;

// NaN if the cell is missing.
float ReadCell(const Table& table, const std::string& name, const TextColumn& column, int row) {
  if (IsMissing(column[row])) return NAN;
  if (const std::optional<float> value = ParseFiniteFloat(column[row])) return *value;
  Fail(table.At(row), "the column ", Quote(name), " is ", Quote(column[row]),
       ", but needs a finite number, with a decimal point and no thousands marks or units. Mend "
       "it or leave it empty. For decimal commas give --set=decimal_mark=, and for categories "
       "list the column in that feed.");
}

// Each column gives its scaled value, whether it is missing, and its ramps.
int WidthOf(const Floats& knots) { return 2 + std::max(knots.value_size() - 1, 0); }

void CountIn(const FitCall& call, Tally& tally) {
  const int bins = call.config.bins(), columns = call.config.column_size();
  if (bins < 0 || bins > kMostBins)
    Fail(call.where, "bins is ", bins, ", but needs to be from 0 to ", kMostBins, ".");
  const bool signed_log = call.config.scaling() == "log_standard";
  tally.moments.resize(columns);
  tally.samples.resize(columns);
  // Sums depend on the order of their terms, so threads take whole columns.
  RowRanges(call.host, columns, call.table.Bytes()).ForEach([&](int /*range*/, int begin, int end) {
    for (int col = begin; col < end; ++col) {
      const TextColumn& column = call.text(col);
      Moments moments = tally.moments[col];
      std::vector<float> values;
      for (int row = 0; row < column.size(); ++row) {
        const float value = ReadCell(call.table, call.config.column(col), column, row);
        if (std::isnan(value)) continue;
        moments.Add(signed_log ? SignedLog(value) : value);
        if (bins > 0) values.push_back(value);
      }
      tally.moments[col] = moments;
      if (bins > 0) tally.samples[col].Merge(ValueSample(std::move(values)));
    }
  });
}

void FitKnots(const ValueSample& sample, int bins, Floats& knots) {
  const std::vector<float> values = sample.Sorted();
  for (int bin = 0; !values.empty() && bin <= bins; ++bin) {
    const float knot = values[(values.size() - 1) * bin / bins];
    if (bin == 0 || knot > *knots.value().rbegin()) knots.add_value(knot);
  }
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const int bins = call.config.bins();
  // A layer with one place for each column, as in a legacy model, takes the values as they are.
  const bool plain = bins == 0 && call.graph.node(call.node).size == call.config.column_size();
  const std::string scaling = call.config.has_scaling() ? call.config.scaling()
                              : plain                   ? "none"
                                                        : "standard";
  fitted.set_signed_log(scaling == "log_standard");
  const int columns = call.config.column_size();
  for (int col = 0; col < columns; ++col) {
    if (scaling != "none") tally.moments[col].Fit(scaling, 0, fitted);
    if (!plain) fitted.add_knots();
  }
  const size_t bytes = bins > 0 ? tally.rows * columns * sizeof(float) : 0;
  RowRanges(call.host, fitted.knots_size(), bytes).ForEach([&](int /*range*/, int begin, int end) {
    for (int col = begin; col < end; ++col)
      FitKnots(tally.samples[col], bins, *fitted.mutable_knots(col));
  });
  int width = plain ? columns : 0;
  for (const Floats& knots : fitted.knots()) width += WidthOf(knots);
  fitted.set_width(std::max(width, 1));  // A table may have no numbers.
}

void PutRows(const EncodeCall& call, std::span<const TextColumn* const> columns, int begin, int end,
             Rows& rows) {
  const FittedFeed& fitted = call.fitted;
  for (int col = 0, first = 0, width = 0; col < fitted.column_size(); ++col, first += width) {
    for (int row = begin; row < end; ++row) {
      const float value = ReadCell(call.table, fitted.column(col), *columns[col], row);
      if (std::isnan(value) && GivesPlainValues(fitted)) {
        Fail(call.table.At(row), "the column ", Quote(fitted.column(col)),
             " is missing, but layer ", Quote(fitted.layer()),
             " has no room to say so. Fill the cell, or leave its size out.");
      }
      width = PutNumber(fitted, col, value,
                        &rows.values[static_cast<size_t>(row) * rows.width + first]);
    }
  }
}

Dataset::Part Encode(const EncodeCall& call) {
  const FittedFeed& fitted = call.fitted;
  Rows rows{.width = fitted.width(), .count = call.table.num_rows};
  RequireRoom(1.0 * rows.count * rows.width * sizeof(float),
              call.table.path + ": writing out its numbers and their bins",
              "Use fewer bins, or set a shuffle_buffer.");
  rows.values.resize(static_cast<size_t>(rows.count) * rows.width);
  const std::vector<const TextColumn*> columns = call.texts();
  // A block stays in the cache, and within a column the branches are easy to predict.
  constexpr int kBlockRows = 128;
  const int blocks = (rows.count - 1) / kBlockRows + 1;
  const RowRanges ranges(call.host, blocks, rows.values.size() * sizeof(float));
  ranges.ForEach([&](int /*range*/, int begin, int end) {
    for (int block = begin; block < end; ++block) {
      const int first = block * kBlockRows;
      PutRows(call, columns, first, first + std::min(kBlockRows, rows.count - first), rows);
    }
  });
  return {std::move(rows)};
}

bool AreNumbersSound(const FittedFeed& fitted) {
  int64_t width = GivesPlainValues(fitted) ? fitted.column_size() : 0;
  for (const Floats& knots : fitted.knots()) width += WidthOf(knots);
  return fitted.form() == FittedFeed::DENSE && fitted.width() == std::max<int64_t>(width, 1) &&
         (GivesPlainValues(fitted) || fitted.knots_size() == fitted.column_size()) &&
         ScalesFit(fitted, fitted.column_size());
}

const RegisterEncoder kNumbers(
    {"numbers", {"scaling", "bins"}, FeatureScalings(), CountIn, Fit, Encode, AreNumbersSound});

}  // namespace

// Ramps let a layer bend its response anywhere along a column, much as a tree does (Gorishniy,
// Rubachev and Babenko, 2022). They are scaled so that together they weigh about as much as one
// value.
int PutNumber(const FittedFeed& fitted, int col, float value, float* out) {
  if (GivesPlainValues(fitted)) {
    out[0] = Scaled(fitted, col, value);
    return 1;
  }
  const auto& knots = fitted.knots(col).value();
  if (std::isnan(value)) {
    out[1] = 1;
    return WidthOf(fitted.knots(col));
  }
  out[0] = Scaled(fitted, col, value);
  const float height = 4 / std::sqrt(static_cast<float>(std::max(knots.size(), 4)));
  for (int bin = 0; bin + 1 < knots.size(); ++bin) {
    const double along = (double{value} - knots[bin]) / (double{knots[bin + 1]} - knots[bin]);
    out[2 + bin] = height * static_cast<float>(std::clamp(along, 0.0, 1.0) - 0.5);
  }
  return WidthOf(fitted.knots(col));
}

bool NamesAnId(const std::string& name) {
  return SameName(name, "id") || name.ends_with("Id") ||
         (name.size() > 3 && SameName(name.substr(name.size() - 3), "_id"));
}

bool HoldsNumbers(const std::string& name, const TextColumn& column, const CpuDevice& host) {
  if (NamesAnId(name)) return false;
  std::atomic<int> present = 0, numbers = 0;
  RowRanges(host, column.size(), column.bytes()).ForEach([&](int /*range*/, int begin, int end) {
    int own_present = 0, own_numbers = 0;
    std::string digits;
    for (int row = begin; row < end; ++row) {
      if (IsMissing(column[row])) continue;
      ++own_present;
      // 1,234 and 1 234 are meant as numbers too.
      digits = column[row];
      std::erase_if(digits, [](char letter) { return letter == ',' || letter == ' '; });
      own_numbers += Parse<double>(digits) ? 1 : 0;
    }
    present += own_present;
    numbers += own_numbers;
  });
  return numbers >= 0.9 * present;
}

}  // namespace paddle_mini
