#include "layers/cost/sampled_cost.h"

#include "math/dense.h"
#include "math/launch.h"
#include "math/sparse.h"

namespace paddle_mini {
namespace {

enum Slot { kChosen = 1, kPulls, kSampled, kSums, kPlaces, kFactors, kUserFactors, kVectors };

struct CountUpKernel {
  View<int> out;

  PM_HOST_DEVICE void operator()(int row, int col) const { out(row, col) = row * out.cols + col; }
};

struct Parts {
  ConstMatrixView users;
  ConstMatrixView chosen_items;
  ConstMatrixView negatives;
  SampledCost::Scores scores;

  bool shared() const { return negatives.rows == scores.sampled.cols; }

  // Where each user has negatives of their own, `values` as a sparse matrix over all of them.
  SparseView Own(LayerCall& call, ConstMatrixView values) const {
    return {.rows = users.rows,
            .cols = negatives.rows,
            .num_entries = negatives.rows,
            .ids = call.Scratch<int>(kPlaces, users.rows, values.cols).data,
            .values = values.data,
            .entries_per_row = values.cols};
  }
};

Parts PartsOf(LayerCall& call, float scale) {
  const ConstMatrixView users = call.input(0).value, offsets = call.input(2).value;
  const Argument& items = call.input(1);
  const int chosen = call.output().rows;
  return {users,
          items.value.Rows(0, chosen),
          items.value.Rows(chosen, items.rows - chosen),
          {items.sequences.count == users.rows ? items.sequences : Sequences(),
           call.Scratch(kSampled, users.rows, offsets.cols), offsets,
           call.Scratch(kSums, users.rows, 1), call.Scratch(kChosen, chosen, 1),
           call.Scratch(kPulls, chosen, 1), call.output(), scale}};
}

struct ChosenScoreKernel {
  Parts parts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    const float* own = parts.users.Row(user);
    for (int row = parts.scores.Begin(user); row < parts.scores.End(user); ++row) {
      const float* item = parts.chosen_items.Row(row);
      const float dot = lanes.Sum(parts.users.cols, [&](int col) { return own[col] * item[col]; });
      lanes.Once([&] { parts.scores.chosen(row) = parts.scores.scale * dot; });
    }
  }
};

// A user's factor goes on vectors, which are far fewer numbers than the slopes.
struct VectorSlopes {
  Parts parts;
  ConstMatrixView factors;
  ConstMatrixView user_factors;
  MatrixView vectors;
  Gradient::Target out;

  PM_HOST_DEVICE float SlopeOfChosen(int row) const {
    return -factors(row) * parts.scores.pulls(row);
  }
};

// `vectors` has the sum of the negatives, weighted by their slopes.
struct UserSlopeKernel : VectorSlopes {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    const float factor = user_factors(user);
    lanes.For(vectors.cols, [&](int col) { out.Put(user, col, factor * vectors(user, col)); });
    for (int row = parts.scores.Begin(user); row < parts.scores.End(user); ++row) {
      const float slope = SlopeOfChosen(row);
      lanes.For(vectors.cols,
                [&](int col) { out.view(user, col) += slope * parts.chosen_items(row, col); });
    }
  }
};

// It also leaves the users' vectors in `vectors`, times their factors.
struct ChosenSlopeKernel : VectorSlopes {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int user, Lanes lanes) const {
    const float* own = parts.users.Row(user);
    const float factor = user_factors(user);
    lanes.For(vectors.cols, [&](int col) { vectors(user, col) = factor * own[col]; });
    for (int row = parts.scores.Begin(user); row < parts.scores.End(user); ++row) {
      const float slope = SlopeOfChosen(row);
      lanes.For(vectors.cols, [&](int col) { out.Put(row, col, slope * own[col]); });
    }
  }
};

int64_t WorkPerUser(const Parts& parts) {
  return parts.users.cols + parts.chosen_items.size() / std::max(parts.users.rows, 1);
}

}  // namespace

std::vector<InputSpec> SampledCost::Inputs() {
  return {{"user", InputKind::kDense},
          {.name = "item",
           .kind = InputKind::kDense,
           .as_wide_as = "user",
           .has_negatives = true,
           .may_have_lists = true},
          {"negatives", InputKind::kNegatives}};
}

OptionSpec SampledCost::ScaleOption() {
  return {"scale", OptionType::kNumber, "1",
          "Multiplies each dot product. For vectors of length 1, try 5 to 20."};
}

void SampledCost::Forward(LayerCall& call) const {
  Device& device = call.device();
  const Parts parts = PartsOf(call, scale_);
  const MatrixView sampled = parts.scores.sampled;
  ForEachLongRow(device, parts.users.rows, parts.users.cols, WorkPerUser(parts),
                 ChosenScoreKernel{parts});
  if (parts.shared()) {
    device.Multiply({.a = parts.users, .b = parts.negatives, .c = sampled, .transpose_b = true});
  } else {
    const View<int> places = call.Scratch<int>(kPlaces, sampled.rows, sampled.cols);
    ForEachElement(device, places.rows, places.cols, CountUpKernel{places});
    PutConstant(device, 0, {sampled, false});
    AddSampledProduct(device, parts.Own(call, sampled), parts.users, parts.negatives, sampled.data);
  }
  Costs(device, parts.scores);
}

void SampledCost::Backward(LayerCall& call) const {
  Device& device = call.device();
  const Parts parts = PartsOf(call, scale_);
  const int users = parts.users.rows, chosen = parts.chosen_items.rows;
  const MatrixView factors = call.Scratch(kFactors, chosen, 1);
  const MatrixView user_factors = call.Scratch(kUserFactors, users, 1);
  const MatrixView vectors = call.Scratch(kVectors, users, parts.users.cols);
  PutScaled(device, scale_, call.output_gradient(), {factors, false});
  const ConstMatrixView slopes = Slopes(call, parts.scores, factors, user_factors);
  if (const auto out = NextOrNone(call.input_gradient(0))) {
    parts.shared() ? device.Multiply({.a = slopes, .b = parts.negatives, .c = vectors})
                   : PutProduct(device, parts.Own(call, slopes), parts.negatives, {vectors, false});
    ForEachRow(device, users, WorkPerUser(parts),
               UserSlopeKernel{{parts, factors, user_factors, vectors, out}});
  }
  if (const auto out = NextOrNone(call.input_gradient(1))) {
    ForEachRow(device, users, WorkPerUser(parts),
               ChosenSlopeKernel{{parts, factors, user_factors, vectors, out}});
    const MatrixView negatives = out.view.Rows(chosen, parts.negatives.rows);
    if (parts.shared()) {
      return device.Multiply(
          {.a = slopes, .b = vectors, .c = negatives, .transpose_a = true, .add = out.add});
    }
    if (!out.add) PutConstant(device, 0, {negatives, false});
    AddTransposedProduct(device, parts.Own(call, slopes), vectors, negatives);
  }
}

}  // namespace paddle_mini
