// Metrics of where the relevant items come in a ranking.

#include "trainer/eval/evaluators/top_ranks.h"

#include "math/launch.h"
#include "math/ranking.h"
#include "paddle_mini/runtime/missing_rows.h"
#include "trainer/eval/evaluators/top_classes.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

enum Measure { kPrecision, kRecall, kAveragePrecision, kReciprocalRank, kHitRate, kBinaryNdcg };

// Where a ranking's relevant items are.
struct Relevant {
  const int* places;  // -1 is one that was not ranked, and -2 one that does not count at all.
  int count;
};

struct Scoring {
  Measure measure;
  int top_k;
  ColumnView weight;
  MatrixView out;  // The weighted value, the weight, and whether the ranking is left out.

  // An irrelevant item that ties with a relevant one goes first.
  template <class Lanes>
  PM_HOST_DEVICE void Put(Lanes lanes, int group, float own_weight, const float* scores, int count,
                          Relevant relevant) const {
    int total = 0, hits = 0, best = top_k;
    float precisions = 0, gain = 0;
    float floor = -kInfinity;  // No lower score can count, so a long list is seldom gone through.
    for (int j = 0; j < relevant.count; ++j) {
      total += relevant.places[j] >= -1 ? 1 : 0;
      const float own = relevant.places[j] < 0 ? -kInfinity : scores[relevant.places[j]];
      if (!(own > -kInfinity) || own < floor) continue;
      const auto other = [&](int i) {
        return relevant.places[i] < 0 ? -kInfinity : scores[relevant.places[i]];
      };
      const int level_or_above =
          count - lanes.Sum(count, [&](int i) { return scores[i] < own ? 1 : 0; });
      const int tied_later =
          lanes.Sum(relevant.count - j, [&](int i) { return other(j + i) == own ? 1 : 0; });
      const int rank = level_or_above - tied_later;
      if (rank >= top_k || measure == kReciprocalRank) floor = own;
      if (rank >= top_k) continue;
      const int relevant_so_far = lanes.Sum(relevant.count, [&](int i) {
        return other(i) >= own ? 1 : 0;
      }) - tied_later + 1;
      ++hits;
      gain += Discount(rank);
      best = Min(best, rank);
      precisions += static_cast<float>(relevant_so_far) / static_cast<float>(rank + 1);
    }
    const float value =
        hits == 0             ? 0
        : measure == kHitRate ? 1
        : measure == kBinaryNdcg
            ? gain / lanes.Sum(Min(total, top_k), [](int i) { return Discount(i); })
        : measure == kPrecision        ? static_cast<float>(hits) / static_cast<float>(top_k)
        : measure == kRecall           ? static_cast<float>(hits) / static_cast<float>(total)
        : measure == kAveragePrecision ? precisions / static_cast<float>(Min(total, top_k))
                                       : 1 / static_cast<float>(best + 1);
    const bool is_judged = total > 0 || measure == kPrecision;
    const float counts = is_judged ? own_weight : 0;
    lanes.Once([&] {
      out(group, 0) = counts * value;
      out(group, 1) = counts;
      out(group, 2) = is_judged ? 0 : 1;
    });
  }
};

// A ranking is a row, and its relevant items are that row's ids.
struct IdsKernel {
  Scoring scoring;
  ConstMatrixView scores;
  SparseView labels;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = labels.Begin(row), count = labels.End(row) - first;
    const bool unknown = count == 1 && (labels.ids[first] < 0 || labels.ids[first] >= scores.cols);
    scoring.Put(lanes, row, scoring.weight(row), scores.Row(row), scores.cols,
                {labels.ids + first, unknown ? 0 : count});
  }
};

// A ranking is a row or a query, with a relevance beside each score.
struct GradesKernel {
  Scoring scoring;
  Sequences lists;
  RowFlags missing;  // Of the rows of queries. Their scores are below all others.
  ConstMatrixView scores;
  const float* grades;
  int* places;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const int row = lists ? lists.starts[group] : group,
              count = lists ? lists.Length(group) : scores.cols;
    const int64_t first = int64_t{row} * scores.cols;
    const float bar = lists ? 0 : 0.5f;
    const auto is_relevant = [&](int i) { return grades[first + i] > bar && !missing(row + i); };
    const int labelled = lists ? CountUnflagged(lanes, missing.From(row), count) : 1;
    if (missing && labelled == 0)
      return lanes.For(scoring.out.cols, [&](int col) { scoring.out(group, col) = 0; });
    lanes.Once([&] {
      for (int i = 0, found = 0; i < count; ++i) {
        if (is_relevant(i)) places[first + found++] = i;
      }
    });
    const int found = lanes.Sum(count, [&](int i) { return is_relevant(i) ? 1 : 0; });
    const float weights = lanes.Sum(
        lists ? count : 1, [&](int i) { return missing(row + i) ? 0 : scoring.weight(row + i); });
    scoring.Put(lanes, group, weights / static_cast<float>(Max(labelled, 1)), scores.Row(row),
                count, {places + first, found});
  }
};

// The ranking is of a row's top classes.
struct SearchedKernel {
  Scoring scoring;
  TopClasses top;
  SparseView labels;
  int* places;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = labels.Begin(row), count = labels.End(row) - first;
    lanes.For(count, [&](int j) {
      const int id = labels.ids[first + j];
      places[first + j] = id < 0 ? -2 : top.PlaceOf(row, id);
    });
    scoring.Put(lanes, row, scoring.weight(row), top.probabilities.Row(row), top.ids.cols,
                {places + first, count});
  }
};

template <Measure kMeasure>
class TopRanks final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    if (setup.network.As<Matcher>(setup.inputs[0])) return "";
    const bool listed = setup.shape(1).form != Form::kDense;
    if (setup.network.As<ClassScorer>(setup.inputs[0])) return listed ? "" : "class labels";
    if (setup.IsDense(0, 1))
      return setup.IsGrouped(0) && setup.IsColumn(1)
                 ? ""
                 : "a score for each class, or rows grouped into queries (for a yes or no, f1 "
                   "gives the precision and the recall)";
    const bool suits =
        setup.shape(0).form == Form::kDense &&
        (setup.shape(1).form == Form::kIds || setup.shape(1).width == setup.shape(0).width);
    return suits ? "" : "a score for each class";
  }

  explicit TopRanks(const EvaluatorSetup& setup)
      : setup_(setup),
        device_(setup.network.device()),
        top_k_(setup.options.Integer("top_k") > 0 ? setup.options.Integer("top_k")
                                                  : std::numeric_limits<int>::max()),
        by_query_(setup.IsScores(0) && setup.IsDense(0, 1)),
        totals_(device_, 3),
        room_(device_),
        labelled_scores_(device_),
        best_(device_),
        places_(device_) {}

  // Where a ranking is a row, the totals leave it out.
  bool SkipMissing(RowFlags missing) override {
    missing_ = missing;
    return by_query_;
  }

  void Add(Workspace& workspace) override {
    if (setup_.network.As<Matcher>(setup_.inputs[0])) return;
    const Argument &scores = workspace.output(setup_.inputs[0]),
                   &label = workspace.output(setup_.inputs[1]);
    const auto* scorer = setup_.network.As<ClassScorer>(setup_.inputs[0]);
    if (by_query_) RequireQueries(setup_, scores);
    totals_.Add(by_query_ ? scores.sequences.count : label.rows, [&](MatrixView terms) {
      const Scoring scoring{kMeasure, top_k_, ColumnView(workspace, setup_.weight), terms};
      if (scorer && top_k_ < scorer->num_classes()) {
        const TopClasses top = FindTopClasses(*scorer, workspace.CallFor(setup_.inputs[0]),
                                              label.rows, top_k_, best_, room_);
        ForEachRow(device_, label.rows, top_k_,
                   SearchedKernel{scoring, top, label.sparse,
                                  places_.Resize(label.sparse.num_entries, 1).data});
      } else if (scorer) {
        scorer->ScoreAll(workspace.CallFor(setup_.inputs[0]),
                         room_.Resize(label.rows, scorer->num_classes()));
        ForEachLongRow(device_, label.rows, room_.cols(), room_.cols(),
                       IdsKernel{scoring, room_.view(), label.sparse});
      } else if (by_query_ || label.form == Form::kDense) {
        const RowFlags missing = by_query_ ? missing_ : RowFlags();
        const ConstMatrixView ranked = ReplaceMissing(device_, missing, -kInfinity, scores.value,
                                                      labelled_scores_.Resize(scores.rows, 1));
        ForEachRow(device_, terms.rows, 4 * scores.value.size() / terms.rows,
                   GradesKernel{scoring, by_query_ ? scores.sequences : Sequences(), missing,
                                ranked, AsDense(label, scores.value.cols, room_).data,
                                places_.Resize(label.rows, scores.value.cols).data});
      } else {
        ForEachLongRow(device_, label.rows, scores.value.cols, scores.value.cols,
                       IdsKernel{scoring, scores.value, label.sparse});
      }
    });
  }

  void AddRankings(ConstMatrixView scores, SparseView relevant) override {
    if (!setup_.network.As<Matcher>(setup_.inputs[0])) return;
    totals_.Add(scores.rows, [&](MatrixView terms) {
      ForEachLongRow(device_, scores.rows, scores.cols, scores.cols,
                     IdsKernel{{kMeasure, top_k_, {}, terms}, scores, relevant});
    });
  }

  int ranking_depth() const override { return setup_.options.Integer("top_k"); }
  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    Metrics metrics = {{setup_.name, sums[0] / sums[1], Metric::Better::kHigher}};
    if (sums[2] > 0)
      metrics.push_back({setup_.name + (by_query_ ? "_queries_left_out" : "_rows_left_out"),
                         sums[2], Metric::Better::kNeither});
    return metrics;
  }

 private:
  EvaluatorSetup setup_;
  Device& device_;
  int top_k_;
  bool by_query_;
  RowFlags missing_;
  Totals totals_;
  Matrix room_;
  Matrix labelled_scores_;
  Array<int> best_;
  Array<int> places_;
};

EvaluatorSpec Spec(const std::string& type, const std::string& doc, const std::string& top_k) {
  return {.type = type,
          .doc = doc,
          .inputs = {"scores", "label"},
          .options = {{"top_k", OptionType::kInteger, top_k,
                       top_k == "0" ? "The cut-off; 0 means none." : "The cut-off."}},
          .unnamed_top_k = top_k == "0" ? 0 : -1,
          .judges_rankings = true};
}

const RegisterEvaluator<TopRanks<kPrecision>> kPrecisionAtK(
    Spec("precision",
         "The fraction of the top_k positions that hold a relevant item, averaged over rankings. A "
         "ranking is a row's classes; a query, where relevance above 0 counts; or, for a sampled "
         "cost, all items that a user was not seen with in training. A relevant item goes after "
         "those that it ties with. A row whose labels training never saw scores 0.",
         "1"));

const RegisterEvaluator<TopRanks<kRecall>> kRecallAtK(
    Spec("recall",
         "The fraction of a ranking's relevant items that are in its top_k, averaged over rankings "
         "as in `precision`. Labels, users and items that training never saw are left out, and so "
         "are rankings with nothing relevant. All of those are counted.",
         "1"));

const RegisterEvaluator<TopRanks<kAveragePrecision>> kMap(
    Spec("map",
         "Mean average precision. For each ranking, the sum of the precision at each relevant item "
         "in the top_k, divided by the lesser of top_k and the number that are relevant. Otherwise "
         "as `recall`.",
         "0"));

const RegisterEvaluator<TopRanks<kReciprocalRank>> kMrr(
    Spec("mrr",
         "Mean reciprocal rank: the mean of 1 over the rank of the first relevant item, or 0 if it "
         "is beyond top_k. Otherwise as `recall`.",
         "0"));

const RegisterEvaluator<TopRanks<kHitRate>> kHitRateAtK(Spec(
    "hit_rate",
    "The fraction of rankings that have a relevant item in their top_k. Otherwise as `recall`.",
    "10"));

}  // namespace

void PutNdcgOfRows(Device& device, int top_k, ConstMatrixView scores, SparseView relevant,
                   MatrixView terms) {
  ForEachLongRow(device, scores.rows, scores.cols, scores.cols,
                 IdsKernel{{kBinaryNdcg, top_k, {}, terms}, scores, relevant});
}

}  // namespace paddle_mini
