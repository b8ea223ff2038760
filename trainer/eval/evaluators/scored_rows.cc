#include "trainer/eval/evaluators/scored_rows.h"

#include <algorithm>
#include <cmath>

#include "math/launch.h"
#include "math/random.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/eval/bootstrap.h"

namespace paddle_mini {
namespace {

struct KeepKernel {
  ConstMatrixView scores;
  ColumnView label;
  ColumnView weight;
  ColumnView group;
  RowFlags missing;
  ScoredRow* out;

  // A negative weight marks a row to leave out. Adding 0 turns -0 into 0.
  PM_HOST_DEVICE void operator()(int /*only_row*/, int i) const {
    out[i] = {scores(i, scores.cols - 1), label(i),
              label.IsUnknown(i) || missing(i) ? -1 : weight(i),
              group.ids ? group.ids[i] : BitCast<int>(group(i) + 0.f)};
  }
};

// A sequence goes by the place of its first row among all that are kept.
struct GroupKernel {
  Sequences sequences;
  int kept;
  ScoredRow* rows;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = kept + sequences.starts[sequence];
    lanes.For(sequences.Length(sequence), [&](int i) { rows[first + i].group = first; });
  }
};

}  // namespace

void ScoredRows::Add(Workspace& workspace) {
  const Argument& scores = workspace.output(setup_.inputs[0]);
  const int kept = rows_.rows(), group = groups_ == Groups::kThirdInput ? setup_.inputs[2] : -1;
  rows_.GrowRows(kept + scores.rows);
  ForEachElement(rows_.device(), 1, scores.rows,
                 KeepKernel{scores.value, ColumnView(workspace, setup_.inputs[1]),
                            ColumnView(workspace, setup_.weight), ColumnView(workspace, group),
                            missing_, rows_.data() + kept});
  if (groups_ != Groups::kSequences) return;
  RequireQueries(setup_, scores);
  ForEachRow(rows_.device(), scores.sequences.count, 1,
             GroupKernel{scores.sequences, kept, rows_.data()});
}

bool ScoredRows::Combine(Ranks& ranks) {
  std::vector<ScoredRow> all;
  for (const std::vector<ScoredRow>& part : GatherValues(ranks, Download(rows_))) {
    const int before = groups_ == Groups::kSequences ? static_cast<int>(all.size()) : 0;
    for (const ScoredRow& row : part) all.emplace_back(row).group += before;
  }
  rows_.Upload(all);
  return true;
}

Metrics ScoredRows::Finish() {
  std::vector<ScoredRow> rows = Download(rows_);
  rows_.GrowRows(0);
  std::erase_if(rows, [](const ScoredRow& row) { return row.weight < 0; });
  const bool defined = std::ranges::none_of(
      rows, [](const ScoredRow& row) { return std::isnan(row.score) || std::isnan(row.label); });
  if (defined)
    std::ranges::sort(rows, {},
                      [](const ScoredRow& row) { return std::pair(row.group, row.score); });
  finished_ = defined ? std::move(rows) : std::vector<ScoredRow>();
  return {{setup_.name, defined ? Measure(finished_) : NAN, Metric::Better::kHigher}};
}

// Large data is replaced by a random subsample, whose noise is scaled down to that of the whole.
std::vector<double> ScoredRows::Resample() const {
  constexpr double kMostRows = 20'000;
  if (finished_.empty()) return {};
  const double share = std::min(kMostRows / static_cast<double>(finished_.size()), 1.0);
  Random random(1);
  std::vector<std::span<const ScoredRow>> samples;
  for (size_t first = 0, end = 1; first < finished_.size(); first = end++) {
    while (groups_ != Groups::kNone && end < finished_.size() &&
           finished_[end].group == finished_[first].group)
      ++end;
    if (random.Uniform() < share) samples.emplace_back(&finished_[first], end - first);
  }
  if (samples.size() < 2) return {};
  const auto measure = [&](std::span<const int> repeats) {
    std::vector<ScoredRow> rows;
    for (size_t i = 0; i < samples.size(); ++i) {
      for (int copy = 0; copy < repeats[i]; ++copy) {
        const int group = groups_ == Groups::kNone ? 0 : static_cast<int>(rows.size());
        for (const ScoredRow& row : samples[i]) rows.emplace_back(row).group = group;
      }
    }
    return Measure(std::move(rows));
  };
  const double of_part = measure(std::vector(samples.size(), 1)), of_all = Measure(finished_);
  std::vector<double> values;
  ForEachResample(samples.size(), [&](std::span<const int> repeats) {
    values.push_back(of_all + (measure(repeats) - of_part) * std::sqrt(share));
  });
  return values;
}

double AreaUnderRoc(std::span<const ScoredRow> rows, float (*positive)(const ScoredRow&)) {
  double area = 0, positives = 0, negatives = 0;
  for (const auto tied : RunsOf(rows, &ScoredRow::score)) {
    double tied_positives = 0, tied_negatives = 0;
    for (const ScoredRow& row : tied) {
      tied_positives += positive(row);
      tied_negatives += row.weight - positive(row);
    }
    area += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return area / (positives * negatives);
}

}  // namespace paddle_mini
