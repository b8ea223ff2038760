// libsvm's and IDX's features: a column of many numbers.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::features_encoder {
namespace {

// From this share of non-zeros, a matrix product beats a sparse one.
constexpr double kDenseEnough = 0.2;

bool IsSparse(const Column& column) {
  const Rows* rows = std::get_if<Rows>(&column);
  return rows && rows->form == Form::kSparse;
}

int WidthOf(const Column& column) {
  const Rows* rows = std::get_if<Rows>(&column);
  return rows ? rows->width : std::get<ByteColumn>(column).width;
}

// Calls visit(row, index in the file, value) for each value that is written down.
template <class Visit>
void ForEachValue(const Column& column, int begin, int end, const Visit& visit) {
  const Rows* rows = std::get_if<Rows>(&column);
  const auto* bytes = std::get_if<ByteColumn>(&column);
  const size_t width = WidthOf(column);
  for (int row = begin; row < end; ++row) {
    if (IsSparse(column)) {
      for (int i = rows->row_starts[row]; i < rows->row_starts[row + 1]; ++i)
        visit(row, rows->ids[i], rows->values[i]);
      continue;
    }
    for (size_t col = 0; col < width; ++col) {
      visit(row, static_cast<int>(col),
            rows ? rows->values[row * width + col]
                 : static_cast<float>(bytes->values[row * width + col]));
    }
  }
}

void RequireRoom(const Table& table, double bytes, int width, std::string_view purpose) {
  paddle_mini::RequireRoom(
      bytes, Cat(table.path, ": ", purpose, " ", Count(table.num_rows, "row"), " of width ", width),
      "Keep the features sparse, with scaling \"none\", use fewer, or set a shuffle_buffer.");
}

enum Counted { kEntries, kEntriesAtZero, kNumCounted };

// Moments go by the file's indices, as it is not yet known which of those is the first.
void CountIn(const FitCall& call, Tally& tally) {
  const Column& column =
      call.table.columns[call.table.Find(call.config.column(0), call.Consumer())];
  if (std::holds_alternative<TextColumn>(column))
    Fail(call.where, "its column holds one cell a row. Use another encoder.");
  tally.width = std::max(tally.width, WidthOf(column));
  tally.counts.resize(kNumCounted);
  if (IsSparse(column)) {
    const std::vector<int>& ids = std::get<Rows>(column).ids;
    tally.counts[kEntries] += std::ssize(ids);
    tally.counts[kEntriesAtZero] += std::ranges::count(ids, 0);
  }
  if (!IsScaled(call.config)) return;
  const int indices = call.DeclaredWidth() > 0 ? call.DeclaredWidth() + 1 : tally.width;
  RequireRoom(call.table, 1.0 * indices * sizeof(Moments), indices - 1, "scaling");
  tally.moments.resize(indices);
  const bool signed_log = call.config.scaling() == "log_standard";
  ForEachValue(column, 0, call.table.num_rows, [&](int /*row*/, int index, float value) {
    // Encoding reports one that is out of range.
    if (index < indices) tally.moments[index].Add(signed_log ? SignedLog(value) : value);
  });
}

void FitScaling(const std::string& scaling, const Tally& tally, FittedFeed& fitted) {
  for (int col = 0; col < fitted.width(); ++col) {
    Moments moments = tally.moments[col + fitted.first_index()];
    moments.Add(0, static_cast<double>(tally.rows) - moments.count());
    // A column that never varied has untrained weights, so it is silenced.
    moments.Fit(scaling, 0, fitted);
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
         "; leave the size out to have it fitted.");
  }
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const Column& column =
      call.table.columns[call.table.Find(call.config.column(0), call.Consumer())];
  const bool sparse = IsSparse(column);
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
  const bool centered = scaling.ends_with("standard");
  if (form == "ids" || (form == "sparse" && centered)) {
    Fail(call.graph.Blame(call.node, "options"),
         form == "ids" ? "features cannot be ids." : "centred features cannot be sparse.",
         " Remove `form`.");
  }
  const double cells = static_cast<double>(tally.rows) * fitted.width();
  const bool suits_dense = !sparse || centered || NeedsDense(call) ||
                           static_cast<double>(tally.counts[kEntries]) >= kDenseEnough * cells;
  fitted.set_form(form == "dense" || (form == "auto" && suits_dense) ? FittedFeed::DENSE
                                                                     : FittedFeed::SPARSE);
  if (sparse && fitted.form() == FittedFeed::DENSE)
    RequireRoom(call.table, 1.0 * call.table.num_rows * fitted.width() * sizeof(float),
                fitted.width(), "writing out");

  fitted.set_signed_log(scaling == "log_standard");
  if (IsScaled(call.config)) {
    FitScaling(scaling, tally, fitted);
  } else if (scaling.empty() && std::holds_alternative<ByteColumn>(column)) {
    fitted.mutable_scale()->Resize(WidthOf(column), 1 / 255.f);
  }
}

// Calls put(row, column, scaled value) for those that the model has a place for, and counts the
// rest.
template <class Put>
int64_t ScaleValues(const EncodeCall& call, const Column& column, int begin, int end,
                    const Put& put) {
  const FittedFeed& fitted = call.fitted;
  int64_t unseen = 0;
  ForEachValue(column, begin, end, [&](int row, int index, float value) {
    const int col = index - fitted.first_index();
    if (col >= 0 && col < fitted.width()) return put(row, col, Scaled(fitted, col, value));
    CheckIndex(call, row, index);
    ++unseen;
  });
  return unseen;
}

Rows DenseRows(const EncodeCall& call, const Column& column, int64_t& unseen) {
  Rows rows{.width = call.fitted.width(), .count = call.table.num_rows};
  const size_t width = rows.width;
  RequireRoom(call.table, 1.0 * rows.count * rows.width * sizeof(float), rows.width, "writing out");
  rows.values.resize(rows.count * width);
  std::vector<float> zeros(width);
  for (int col = 0; col < rows.width; ++col) zeros[col] = Scaled(call.fitted, col, 0);
  std::atomic<int64_t> total = 0;
  const RowRanges ranges(call.host, rows.count, rows.values.size() * sizeof(float));
  ranges.ForEach([&](int /*range*/, int begin, int end) {
    for (int row = begin; row < end; ++row) std::ranges::copy(zeros, &rows.values[row * width]);
    total += ScaleValues(call, column, begin, end, [&](int row, int col, float value) {
      rows.values[row * width + col] = value;
    });
  });
  unseen = total;
  return rows;
}

int64_t AddSparseRows(const EncodeCall& call, const Column& column, int begin, int end,
                      Rows& rows) {
  rows.row_starts.resize(rows.count + 1);
  const int64_t unseen = ScaleValues(call, column, begin, end, [&](int row, int col, float value) {
    if (value == 0) return;
    rows.ids.push_back(col);
    rows.values.push_back(value);
    ++rows.row_starts[row - begin + 1];
  });
  for (size_t i = 1; i < rows.row_starts.size(); ++i) rows.row_starts[i] += rows.row_starts[i - 1];
  return unseen;
}

Dataset::Part Encode(const EncodeCall& call) {
  const FittedFeed& fitted = call.fitted;
  Column& stored = call.table.columns[call.table.Find(fitted.column(0), call.consumer())];
  if (std::holds_alternative<TextColumn>(stored)) {
    Fail(call.table.path, ": the column ", Quote(fitted.column(0)),
         " holds one cell a row, but layer ", Quote(fitted.layer()),
         " needs many numbers. Check that it is the right file.");
  }
  const Column& column = stored;
  const int width = fitted.width(), count = call.table.num_rows;
  if (!IsSparse(column) && WidthOf(column) != width) {
    Fail(call.table.path, ": its rows have ", Count(WidthOf(column), "value"), ", but layer ",
         Quote(fitted.layer()), " has size ", width, ". Check that it is the right file.");
  }
  const bool dense = fitted.form() == FittedFeed::DENSE;

  Dataset::Part part{
      {.form = dense ? Form::kDense : Form::kSparse, .width = width, .count = count}};
  if (auto* bytes = std::get_if<ByteColumn>(&stored); bytes && dense && !fitted.signed_log()) {
    part.bytes = call.may_take ? std::move(bytes->values) : bytes->values;
    for (int col = 0; col < width; ++col) {
      part.center.push_back(CenterOf(fitted, col));
      part.scale.push_back(ScaleOf(fitted, col));
    }
    return part;
  }

  int64_t unseen = 0;
  const auto add = [&](int begin, int end, Rows& rows) {
    return AddSparseRows(call, column, begin, end, rows);
  };
  part.rows = dense ? DenseRows(call, column, unseen) : call.SparseRows(add, unseen);
  if (call.may_take) stored = Rows();
  call.table.notes.AddCount(
      call.table.path + ": left out ", unseen, "value",
      Cat(" of features above ", fitted.first_index() + width - 1, ", which training never saw.",
          fitted.first_index() == 0 ? " The model counts features from 0; does this file?" : ""));
  return part;
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() != FittedFeed::IDS && fitted.column_size() == 1 &&
         (fitted.first_index() == 0 || fitted.first_index() == 1) &&
         ScalesFit(fitted, fitted.width());
}

const RegisterEncoder kFeatures(
    {"features", {"scaling", "first_index"}, FeatureScalings(), CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::features_encoder
