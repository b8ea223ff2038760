#include "paddle_mini/graph/data_slot.h"

#include <algorithm>
#include <cmath>

#include "math/cpu/launch.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// Empty if there is none.
std::string ValueProblem(const DataRule& rule, float value) {
  const auto needs = [&](std::string_view noun, std::string_view need) {
    return Cat(noun, " ", value, " is not valid for ", rule.owner, ", which needs ", need);
  };
  if (!std::isfinite(value)) return needs("the value", "finite numbers.");
  if (value > rule.most) return needs("the value", Cat("at most ", rule.most, ". ", rule.advice));
  if (rule.kind == InputKind::kBinaryLabel && value != 0 && value != 1) {
    return needs("label", "0 or 1. For real-valued targets use huber_regression or square_error.");
  }
  if (rule.kind == InputKind::kSoftLabel && (value < 0 || value > 1)) {
    return needs("label", "a probability from 0 to 1. For other targets use square_error.");
  }
  if (rule.kind == InputKind::kRelevance && value < 0) return needs("relevance", "0 or more.");
  if (rule.kind == InputKind::kWeight && value < 0) return needs("weight", "0 or more.");
  return "";
}

bool AreOffsets(const std::vector<int>& starts, size_t total) {
  return !starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) &&
         static_cast<size_t>(starts.back()) == total;
}

}  // namespace

int DataSlot::NumIds() const { return std::ranges::min(rules, {}, &DataRule::num_ids).num_ids; }

std::string IdProblem(const DataRule& rule, int64_t id) {
  const std::string found =
      Cat(IsLabel(rule.kind) ? "label " : "id ", id, " is out of range for ", rule.owner, ". ");
  if (rule.kind == InputKind::kLabelSet && rule.num_ids == 1) {
    return found +
           "Ids are class numbers, and at width 1 the only class is 0. For a yes-or-no label "
           "use soft_binary_class_cross_entropy, or dense labels.";
  }
  return Cat(
      found, IsLabel(rule.kind) ? "Labels" : "Ids", " run from 0 to ", rule.num_ids - 1,
      "; check whether the data counts from 1, or leave the size out to infer it from the data.");
}

std::optional<BadRow> FindBadRow(const DataSlot& slot, const Rows& rows, bool allow_unknown_ids) {
  const auto row_of = [&](size_t entry) {
    if (rows.form != Form::kSparse)
      return static_cast<int>(rows.form == Form::kIds ? entry : entry / rows.width);
    const auto after = std::ranges::upper_bound(rows.row_starts, static_cast<int>(entry));
    return static_cast<int>(after - rows.row_starts.begin()) - 1;
  };
  for (const DataRule& rule : slot.rules) {
    for (size_t i = 0; i < rows.ids.size(); ++i) {
      const int id = rows.ids[i];
      if (id == Rows::kUnknownId && (allow_unknown_ids || slot.allows_no_id)) continue;
      if (id < 0 || id >= rule.num_ids) return BadRow{row_of(i), IdProblem(rule, id)};
      if (rule.kind != InputKind::kRelevance) continue;
      if (auto problem = ValueProblem(rule, static_cast<float>(id)); !problem.empty()) {
        return BadRow{row_of(i), problem};
      }
    }
    const bool any_finite_will_do = IsModelInput(rule.kind) || rule.kind == InputKind::kTarget;
    if (any_finite_will_do && cpu::AreAllWithin(rows.values, rule.most)) continue;
    for (size_t i = 0; i < rows.values.size(); ++i) {
      if (any_finite_will_do && std::abs(rows.values[i]) <= rule.most) continue;
      if (auto problem = ValueProblem(rule, rows.values[i]); !problem.empty()) {
        return BadRow{row_of(i), problem};
      }
    }
  }
  return std::nullopt;
}

void CheckRows(const DataSlot& slot, const Rows& rows, const std::string& where) {
  const std::string blame = Cat(where, "data layer ", Quote(slot.name), ": ");
  if (rows.form != slot.shape.form) {
    Fail(blame, "found ", FormName(rows.form), " rows, but needs ", FormName(slot.shape.form), ".");
  }
  const auto count = static_cast<size_t>(rows.count);
  if (rows.form == Form::kDense &&
      (rows.width != slot.shape.width || rows.values.size() != count * rows.width)) {
    Fail(blame, "found ", Count(rows.values.size(), "value"), ", but needs whole rows of width ",
         slot.shape.width, ".");
  }
  if (rows.form == Form::kIds && rows.ids.size() != count) {
    Fail(blame, "found ", Count(rows.ids.size(), "id"), " for ", Count(count, "row"), ".");
  }
  if (rows.form == Form::kSparse) {
    if (rows.row_starts.size() != count + 1 || !AreOffsets(rows.row_starts, rows.ids.size())) {
      Fail(blame, "row_starts needs to increase from 0 to the number of ids, ", rows.ids.size(),
           ".");
    }
    if (!rows.values.empty() && rows.values.size() != rows.ids.size()) {
      Fail(blame, "found ", Count(rows.values.size(), "value"), " for ",
           Count(rows.ids.size(), "id"), ". Give one each, or none.");
    }
  }
  if (!rows.sequence_starts.empty() && !AreOffsets(rows.sequence_starts, count)) {
    Fail(blame, "sequence_starts needs to increase from 0 to the number of rows, ", count, ".");
  }
  if (!rows.missing.empty() && rows.missing.size() != count) {
    Fail(blame, "found ", Count(rows.missing.size(), "missing-label flag"), " for ",
         Count(count, "row"), ". Give one each, or none.");
  }
  if (const auto bad = FindBadRow(slot, rows, false))
    Fail(blame, "row ", bad->row, ": ", bad->problem);
}

}  // namespace paddle_mini
