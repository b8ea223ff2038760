// A column of many numbers: libsvm's or IDX's features, or a matrix.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "data/features/encoder.h"
#include "data/features/encoders/ramps.h"
#include "data/features/encoders/scaling.h"
#include "math/cpu/launch.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::features_encoder {
namespace {

// From this share of non-zeros, a matrix product beats a sparse one.
constexpr double kDenseEnough = 0.2;

// The feed's column: sparse rows, or else dense ones.
struct Features {
  const Rows* sparse = nullptr;
  NumberColumn dense;

  Features(const FeedColumns& call, int width) {
    const Column& column = call.column().column();
    sparse = std::get_if<Rows>(&column);
    if (sparse && sparse->form == Form::kSparse) return;
    sparse = nullptr;
    if (width == 0 || (!IsMatrix(column) && call.type().type() != ColumnSchema::VECTOR)) {
      Fail(call.table.path, ": the column ", Quote(call.names[0]), " holds one value per row, but ",
           call.consumer,
           " needs many numbers. Check that it is the right file, or use another encoder.");
    }
    dense = call.column().Numbers(call.type(), width, "Fix the row.");
  }

  int width() const { return sparse ? sparse->width : dense.width; }

  // Calls visit(row, index in the file, value) for each value that is written down.
  void ForEachValue(const FeedColumns& call, int begin, int end, const auto& visit) const {
    for (int row = begin; row < end; ++row) {
      ReportRow(row, begin, end);
      for (int i = sparse ? sparse->row_starts[row] : 0; sparse && i < sparse->row_starts[row + 1];
           ++i)
        visit(row, sparse->ids[i], double{sparse->values[i]});
      for (int col = 0; col < dense.width; ++col) {
        const double value = dense(row, col);
        if (!FitsFloat(value))
          Fail(call.table.At(row), "column ", col, " of ", Quote(call.names[0]), " is ", value,
               ", but needs a finite number.");
        visit(row, col, value);
      }
    }
  }
};

void RequireRoom(const Table& table, double bytes, int width, std::string_view purpose) {
  paddle_mini::RequireRoom(
      bytes, Cat(table.path, ": ", purpose, " ", Count(table.num_rows, "row"), " of width ", width),
      "Keep the features sparse, with scaling \"none\", use fewer, or set a shuffle_buffer.");
}

enum Counted { kEntries, kEntriesAtZero, kNumCounted };

// Moments go by the file's indices, as it is not yet known which of those is the first.
void CountIn(const FitCall& call, Tally& tally) {
  const Features features(call, call.type().width());
  tally.width = std::max(tally.width, features.width());
  tally.counts.resize(kNumCounted);
  if (features.sparse) {
    const std::vector<int>& ids = features.sparse->ids;
    const std::vector<int>& starts = features.sparse->row_starts;
    for (int row = 0; row < call.table.num_rows; ++row)
      tally.counts[kEntries] += call.Repeats(row) * (starts[row + 1] - starts[row]);
    tally.counts[kEntriesAtZero] += std::ranges::count(ids, 0);
  }
  const bool scaled = IsScaled(call.config), has_ramps = BinsOf(call) > 0;
  if (!scaled && !has_ramps) return;
  const int indices = call.DeclaredWidth() > 0 ? call.DeclaredWidth() + 1 : tally.width;
  RequireRoom(call.table, 1.0 * indices * (sizeof(Moments) + (has_ramps ? sizeof(ValueSample) : 0)),
              indices - 1, "scaling");
  tally.moments.resize(indices);
  tally.samples.resize(has_ramps ? indices : 0);
  const bool signed_log = call.config.scaling() == "log_standard";
  features.ForEachValue(call, 0, call.table.num_rows, [&](int row, int index, double value) {
    if (index >= indices) return;  // The error is reported during encoding.
    tally.moments[index].Add(signed_log ? SignedLog(value) : value,
                             static_cast<double>(call.Repeats(row)));
    if (has_ramps && value != 0) tally.samples[index].Add(value, call.Repeats(row));
  });
}

// Of the features, and then of the ramps that follow them.
int64_t WidthWithRamps(const FittedFeed& fitted) {
  int64_t width = NumFeatures(fitted);
  for (const FittedNumber& number : fitted.numbers()) width += NumRamps(number);
  return width;
}

// Zero is often most of a feature, so it is one knot and the quantiles are of the other values.
void FitRamps(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  for (int col = 0; col < fitted.width(); ++col) {
    const int index = col + fitted.first_index();
    std::vector<double> knots = tally.samples[index].Quantiles(call.config.bins());
    if (tally.samples[index].times_added() < tally.repeats) knots.push_back(0);
    SetKnots(std::move(knots), *fitted.add_numbers());
  }
  const int64_t width = WidthWithRamps(fitted);
  if (width > Graph::kMostWidth)
    Fail(call.where, "it has too many features for the piecewise-linear encoding. Remove `bins`.");
  fitted.set_width(static_cast<int>(width));
}

void FitScaling(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const std::string& scaling = call.config.scaling();
  const auto moments_of = [&](int col) {
    Moments moments = tally.moments[col + fitted.first_index()];
    moments.Add(0, static_cast<double>(tally.repeats) - moments.count());
    return moments;
  };
  bool centers = scaling.ends_with("standard");
  for (int col = 0; scaling == "centered_max_abs" && !centers && col < fitted.width(); ++col)
    centers = moments_of(col).Fit(scaling, 0).center != 0;
  for (int col = 0; col < fitted.width(); ++col) {
    const Moments moments = moments_of(col);
    // A column that never varied has untrained weights, so it is encoded as 0.
    AddScaling(moments.Fit(scaling, 0), centers, fitted);
    // Among a few values that are not 0, one may well dwarf the others.
    constexpr int kEnoughValues = 20;
    if (fitted.signed_log() || tally.moments[col + fitted.first_index()].count() < kEnoughValues ||
        !moments.Outlier())
      continue;
    NoteOutlier(moments, Cat(call.table.path, ": feature ", col + fitted.first_index()),
                "remove it; if not, use the scaling \"log_standard\".", call.notes);
  }
}

bool NeedsDense(const FitCall& call) {
  return std::ranges::any_of(call.graph.node(call.node).uses, [&](Graph::Use use) {
    return call.graph.node(use.node).inputs[use.input].spec->kind != InputKind::kFeatures;
  });
}

// Fails for an index that the model has no place for, unless it is just a feature never seen.
void CheckIndex(const EncodeCall& call, int row, int index) {
  const FittedFeed& fitted = call.fitted;
  if (index < fitted.first_index()) {
    Fail(call.table.At(row),
         "found feature 0, but the model counts features from 1. If both files count from 0, "
         "train with feeds { layer: ",
         Quote(fitted.layer()), " first_index: 0 }; if not, renumber this one.");
  }
  if (fitted.width_is_declared()) {
    Fail(call.table.At(row), "feature ", index, " is out of range for layer ",
         Quote(fitted.layer()), " of size ", fitted.width(), ". Features run from ",
         fitted.first_index(), " to ", fitted.first_index() + fitted.width() - 1,
         "; leave the size out to infer it from the data.");
  }
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const Features features(call, call.type().width());
  const bool sparse = features.sparse != nullptr;
  if (call.config.has_first_index() &&
      (!sparse || call.config.first_index() / 2 != 0 || call.config.first_index() < 0)) {
    Fail(call.where, "first_index needs to be 0 or 1, and is only for sparse features.");
  }
  const int found_first = sparse && tally.counts[kEntriesAtZero] == 0 ? 1 : 0;
  fitted.set_first_index(call.config.has_first_index() ? call.config.first_index() : found_first);
  fitted.set_width_is_declared(call.DeclaredWidth() > 0);
  fitted.set_width(fitted.width_is_declared() ? call.DeclaredWidth()
                                              : tally.width - fitted.first_index());
  if (fitted.width() < 1)
    Fail(call.table.path,
         ": it has no features. A line reads `label 1:0.5 3:2`; check data_config.format.");

  const std::string& scaling = call.config.scaling();
  const std::string& form = call.graph.node(call.node).options.Text("form");
  const bool centered = scaling.ends_with("standard") || call.config.bins() > 0;
  if (form == "ids" || (form == "sparse" && centered)) {
    Fail(call.graph.Blame(call.node, "options"),
         form == "ids" ? "features cannot be ids."
                       : "features that are centred or have bins cannot be sparse.",
         " Remove `form`.");
  }
  const double cells = static_cast<double>(tally.repeats) * fitted.width();
  const bool suits_dense = !sparse || centered || NeedsDense(call) ||
                           static_cast<double>(tally.counts[kEntries]) >= kDenseEnough * cells;
  fitted.set_form(form == "dense" || (form == "auto" && suits_dense) ? FittedFeed::DENSE
                                                                     : FittedFeed::SPARSE);
  if (sparse && fitted.form() == FittedFeed::DENSE)
    RequireRoom(call.table, 1.0 * call.table.num_rows * fitted.width() * sizeof(float),
                fitted.width(), "writing out");

  fitted.set_signed_log(scaling == "log_standard");
  if (IsScaled(call.config)) {
    FitScaling(call, tally, fitted);
  } else if (scaling.empty() && std::holds_alternative<ByteColumn>(call.column().column())) {
    fitted.mutable_scale()->Resize(features.width(), 1 / 255.f);
  }
  if (call.config.bins() > 0) FitRamps(call, tally, fitted);
}

// Calls put(row, column, value) for those that the model has a place for, and counts the
// rest. Dense columns count from 0 whatever the training file did.
int64_t PlaceValues(const EncodeCall& call, const Features& features, int begin, int end,
                    const auto& put) {
  const FittedFeed& fitted = call.fitted;
  const int first = features.sparse ? fitted.first_index() : 0, count = NumFeatures(fitted);
  int64_t unseen = 0;
  features.ForEachValue(call, begin, end, [&](int row, int index, double value) {
    const int col = index - first;
    if (col >= 0 && col < count) {
      constexpr double kSurelyFinite = 1e12;  // Once it is scaled.
      if (std::abs(value) > kSurelyFinite && !std::isfinite(Scaled(fitted, col, value)))
        Fail(call.table.At(row), "entry ", index, " of the column ", Quote(call.names[0]), " is ",
             value,
             ", which overflows when it is scaled as the training data was. Check the value.");
      return put(row, col, value);
    }
    CheckIndex(call, row, index);
    ++unseen;
  });
  return unseen;
}

// Scales rows of floats or doubles as Scaled does, in loops that vectorise. False if it cannot, or
// if a value is not finite, which the general loop then reports.
template <class T>
bool ScaleQuickly(const FittedFeed& fitted, const NumberColumn& numbers, int begin, int end,
                  Rows& rows) {
  using Storage = NumberColumn::Storage;
  if (numbers.storage != (std::is_same_v<T, float> ? Storage::kFloat : Storage::kDouble) ||
      numbers.width == 0 || numbers.present || numbers.rows || fitted.signed_log())
    return false;
  const int width = rows.width;
  const float *center = fitted.center().data(), *scale = fitted.scale().data();
  const double* exact = fitted.exact_center().data();
  const bool is_exact = !fitted.exact_center().empty();
  const int centers = is_exact ? 0 : fitted.center_size();
  const auto scale_rows = [&](int first, int last) {
    for (int row = first; row < last; ++row) {
      float* out = &rows.values[static_cast<size_t>(row) * width];
      const T* in = static_cast<const T*>(numbers.data) + row * numbers.stride;
      std::copy_n(in, width, out);
      for (int col = 0, count = fitted.exact_center_size(); col < count; ++col)
        out[col] = static_cast<float>(in[col] - exact[col]);
      for (int col = 0; col < centers; ++col) out[col] -= center[col];
      for (int col = 0, count = fitted.scale_size(); col < count; ++col) out[col] *= scale[col];
    }
  };
  cpu::RunVectorised(scale_rows, begin, end);
  return cpu::AreAllWithin(
      std::span(rows.values)
          .subspan(static_cast<size_t>(begin) * width, static_cast<size_t>(end - begin) * width),
      std::numeric_limits<float>::max());
}

int64_t PutDenseRows(const EncodeCall& call, const Features& features, Rows& rows) {
  const size_t width = rows.width, size = width * rows.count;
  if (size > rows.values.capacity())
    RequireRoom(call.table, 1.0 * rows.count * rows.width * sizeof(float), rows.width,
                "writing out");
  rows.values.resize(size);
  std::atomic<int64_t> unseen = 0;
  RowRanges(call.host, rows.count, size * sizeof(float))
      .ForEach([&](int /*range*/, int begin, int end) {
        if (ScaleQuickly<float>(call.fitted, features.dense, begin, end, rows) ||
            ScaleQuickly<double>(call.fitted, features.dense, begin, end, rows))
          return;
        float* const zeros = rows.values.data() + begin * width;
        for (int col = 0; features.sparse && begin < end && col < rows.width; ++col)
          zeros[col] = Scaled(call.fitted, col, 0);
        for (int row = begin + 1; features.sparse && row < end; ++row)
          std::copy_n(zeros, width, &rows.values[row * width]);
        unseen += PlaceValues(call, features, begin, end, [&](int row, int col, double value) {
          rows.values[row * width + col] = Scaled(call.fitted, col, value);
        });
      });
  return unseen;
}

int64_t PutWithRamps(const EncodeCall& call, const Features& features, Dataset::Part& part) {
  const FittedFeed& fitted = call.fitted;
  const size_t count = NumFeatures(fitted);
  ReservePacked(call, NumFeatures(fitted), part);
  std::ranges::fill(part.packed, 0);
  const int64_t unseen =
      PlaceValues(call, features, 0, part.rows.count,
                  [&](int row, int col, double value) { part.packed[row * count + col] = value; });
  const auto expand = [&fitted](const double* values, float* out) {
    float* ramps = out + fitted.numbers_size();
    for (int col = 0; col < fitted.numbers_size(); ++col) {
      out[col] = Scaled(fitted, col, values[col]);
      PutRamps(fitted.numbers(col), values[col], ramps);
      ramps += NumRamps(fitted.numbers(col));
    }
  };
  ExpandPacked(call, expand, part);
  return unseen;
}

int64_t AddSparseRows(const EncodeCall& call, const Features& features, int begin, int end,
                      Rows& rows) {
  rows.row_starts.resize(rows.count + 1);
  const int64_t unseen =
      PlaceValues(call, features, begin, end, [&](int row, int col, double given) {
        const float value = Scaled(call.fitted, col, given);
        if (value == 0) return;
        rows.ids.push_back(col);
        rows.values.push_back(value);
        ++rows.row_starts[row - begin + 1];
      });
  for (size_t i = 1; i < rows.row_starts.size(); ++i) rows.row_starts[i] += rows.row_starts[i - 1];
  return unseen;
}

// libsvm's values are held in 32 bits, which are too few for a Unix time.
void NoteLostDigits(const EncodeCall& call) {
  const FittedFeed& fitted = call.fitted;
  constexpr float kMostOffset = 1e5;  // In deviations.
  for (int col = 0; col < fitted.center_size(); ++col) {
    if (std::abs(fitted.center(col)) * ScaleOf(fitted, col) < kMostOffset) continue;
    return call.data.notes.Add(
        " varies only in digits that 32-bit floats lose. Subtract an offset from it, or use a "
        "table format such as CSV.",
        Cat(call.table.path, ": feature ", col + fitted.first_index()));
  }
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const FittedFeed& fitted = call.fitted;
  const Features features(call, NumFeatures(fitted));
  Column& stored = call.table.columns[call.table.Find(call.names[0], call.consumer)];
  const bool dense = fitted.form() == FittedFeed::DENSE, has_ramps = !fitted.numbers().empty();
  part.rows.count = call.table.num_rows;
  if (auto* bytes = std::get_if<ByteColumn>(&stored);
      bytes && dense && !fitted.signed_log() && !has_ramps) {
    part.bytes = call.may_take ? std::move(bytes->values) : bytes->values;
    for (int col = 0; col < fitted.width(); ++col) {
      part.center.push_back(CenterOf(fitted, col));
      part.scale.push_back(ScaleOf(fitted, col));
    }
    return;
  }

  const auto add = [&](int begin, int end, Rows& rows) {
    return AddSparseRows(call, features, begin, end, rows);
  };
  const int64_t unseen = has_ramps ? PutWithRamps(call, features, part)
                         : dense   ? PutDenseRows(call, features, part.rows)
                                   : call.SparseRows(std::ref(add), part.rows);
  if (call.data.takes_notes && features.sparse) NoteLostDigits(call);
  if (call.may_take) stored = Rows();
  if (unseen == 0) return;
  call.data.num_surprises += unseen;
  call.data.notes.AddCount(
      call.table.path + ": left out ", unseen, "value",
      Cat(" of features above ", fitted.first_index() + NumFeatures(fitted) - 1,
          ", which training never saw.",
          fitted.first_index() == 0 ? " The model counts features from 0; does this file?" : ""));
}

// Rows that are this narrow are given whole, whichever form training chose for them.
constexpr int kWidestDenseInput = 4096;

// A table's vectors are read in 64 bits. That matters if an entry is far from 0 for its spread, as
// a longitude or a Unix time is.
bool NeedsDoubles(const FittedFeed& fitted, const Schema& schema) {
  constexpr float kMostOffset = 30;  // In deviations.
  bool needs = !fitted.numbers().empty();
  for (int col = 0; col < fitted.center_size(); ++col)
    needs |= std::abs(fitted.center(col)) * ScaleOf(fitted, col) > kMostOffset;
  return needs && schema[fitted.column(0)].width() > 0;
}

OnnxRows ToOnnx(const FittedFeed& fitted, const Schema& schema, const AddOnnxInput& add_input) {
  const bool is_sparse = fitted.form() == FittedFeed::SPARSE && fitted.width() > kWidestDenseInput;
  const OnnxValue ids = is_sparse ? add_input("_ids", OnnxType::kInt64, "entries") : OnnxValue();
  const OnnxType type = NeedsDoubles(fitted, schema) ? OnnxType::kDouble : OnnxType::kFloat;
  const OnnxValue given = is_sparse ? add_input("_values", OnnxType::kFloat, "entries")
                                    : add_input("", type, NumFeatures(fitted));
  // In 32 bits, the log of 1 plus a small value would lose most of its digits.
  OnnxValue x =
      fitted.signed_log() ? SignedLog(given.Cast(OnnxType::kDouble)).Cast(given.type) : given;
  const auto by_column = [&](const auto& values) {
    const OnnxValue all = x.Vector({values.begin(), values.end()});
    return is_sparse ? all.Op("Gather", {ids}) : all;
  };
  if (!fitted.center().empty()) x = x - by_column(fitted.center());
  std::vector<double> rests;  // The rounding error of each center as a float.
  bool needs_rests = false;
  for (int col = 0; col < fitted.exact_center_size(); ++col) {
    rests.push_back(fitted.exact_center(col) - CenterOf(fitted, col));
    needs_rests |= std::abs(rests.back()) * ScaleOf(fitted, col) > 1e-6;
  }
  if (needs_rests) x = x - by_column(rests);
  if (!fitted.scale().empty()) x = x * by_column(fitted.scale());
  x = x.Cast(OnnxType::kFloat);
  if (is_sparse) return {ids.IsAbove(-1).Where(x, 0), ids};
  const OnnxValue ramps = RampsInOnnx(fitted, given);
  return {ramps ? SideBySide({x, ramps}) : x};
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() != FittedFeed::IDS && fitted.column_size() == 1 &&
         (fitted.first_index() == 0 || fitted.first_index() == 1) &&
         ScalesFit(fitted, NumFeatures(fitted)) && fitted.width() == WidthWithRamps(fitted) &&
         (fitted.numbers().empty() || fitted.form() == FittedFeed::DENSE);
}

const RegisterEncoder kFeatures({.type = "features",
                                 .reads = EncoderSpec::Reads::kMatrix,
                                 .settings = {"scaling", "first_index", "bins"},
                                 .scalings = FeatureScalings(),
                                 .count = CountIn,
                                 .fit = Fit,
                                 .encode = Encode,
                                 .is_sound = IsSound,
                                 .to_onnx = ToOnnx});

}  // namespace
}  // namespace paddle_mini::features_encoder
