#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "paddle_mini/distributed/ranks.h"
#include "paddle_mini/runtime/missing_rows.h"
#include "paddle_mini/runtime/workspace.h"
#include "trainer/eval/metrics.h"

// What an evaluator's author needs, along with math/launch.h for kernels.

namespace paddle_mini {

struct EvaluatorSetup {
  const Network& network;
  std::string name;
  std::vector<int> inputs;  // Nodes, without the weight.
  int weight = -1;          // The node of the rows' weights, if there is one.
  Options options;

  const Shape& shape(int input) const { return network.node(inputs[input]).shape; }
  bool IsDense(int input, int width) const {
    return shape(input).form == Form::kDense && shape(input).width == width;
  }
  // Whether the input is dense values, and not a cost that scores classes on request.
  bool IsScores(int input) const {
    return shape(input).form == Form::kDense && !network.As<ClassScorer>(inputs[input]);
  }
  // The score above which the answer is yes, for an evaluator that has the ThresholdOption.
  float Threshold() const;
  // Whether the input has one number a row, as a value or as an id.
  bool IsColumn(int input) const { return shape(input).form == Form::kIds || IsDense(input, 1); }
  // Whether the input's rows are grouped into queries or sequences.
  bool IsGrouped(int input) const;
};

OptionSpec ThresholdOption();

// For a metric of queries: what it needs if the training data had none, and the failure for a batch
// of other data that has none.
std::string UnmetQueries(const EvaluatorSetup& setup);
void RequireQueries(const EvaluatorSetup& setup, const Argument& scores);

// One number a row, for a kernel to read: dense values, ids, or else all 1.
struct ColumnView {
  ConstMatrixView values;
  const int* ids = nullptr;

  ColumnView() = default;
  // `node` may be -1, for weights that are not there.
  ColumnView(const Workspace& workspace, int node) {
    if (node < 0) return;
    values = workspace.output(node).value;
    ids = workspace.output(node).sparse.ids;
  }

  PM_HOST_DEVICE float operator()(int row) const {
    return values ? values(row) : ids ? static_cast<float>(ids[row]) : 1;
  }
  PM_HOST_DEVICE bool IsUnknown(int row) const { return ids && ids[row] < 0; }
};

// Sums that are kept on the device, in double precision.
class Totals {
 public:
  Totals(Device& device, int count);

  // Calls fill(terms) for a matrix with a column for each sum, and adds the columns up.
  void Add(int rows, const std::function<void(MatrixView terms)>& fill);
  // The same for terms that were worked out on the host.
  void Add(std::span<const float> terms);
  // Has later calls also give `take` the terms of each sample: a row, a query or a user.
  using TakeSample = std::function<void(std::span<const double> terms)>;
  void ReportSamples(TakeSample take) { take_sample_ = std::move(take); }

  // Has later calls leave out the padding of these rows, if they have a term for each row. They
  // also leave out each missing row's term or, if they have one for each query, its query's.
  void SkipPaddingOf(const Argument& rows) { measured_ = rows; }
  // Has them multiply each row's terms by the weight of its sequence.
  void WeighSequences(ColumnView weights) { sequence_weights_ = weights; }

  // Waits for the device, and starts again from zero.
  std::vector<double> Take();
  Array<double>& sums() { return sums_; }

 private:
  void ReportSamples() const;

  TakeSample take_sample_;
  Argument measured_;
  Matrix terms_;
  Array<double> sums_;
  MissingRows missing_queries_;
  std::optional<ColumnView> sequence_weights_;
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // Takes in the batch that Forward has just computed.
  virtual void Add(Workspace& workspace) = 0;

  // For a recommender: takes in some users' scores for every item, and the items that they chose.
  virtual void AddRankings(ConstMatrixView /*scores*/, SparseView /*relevant*/) {}

  // The result for the batches since the last call.
  virtual Metrics Finish() = 0;
  // All that it has taken in, if that is sums: for a checkpoint to keep, and for ranks to add up.
  virtual Totals* totals() { return nullptr; }

  // Before Finish, for one with no totals: takes in what the other ranks have. False if it cannot.
  virtual bool Combine(Ranks& /*ranks*/) { return false; }

  // Before each Add: gives the rows that lack a label. It returns true if Add skips them. Otherwise
  // its totals() leave them out, and with no totals such data is refused.
  virtual bool SkipMissing(RowFlags /*missing*/) { return false; }

  // For a recommender: how many of a user's best items decide the result, or 0 if all may. With a
  // depth, AddRankings gets a column for each of some best items, and a last for all the others.
  virtual int ranking_depth() const { return 0; }
  // For one with a depth: takes in a user's best items, of so many in all.
  virtual void AddBestItems(std::span<const int> /*items*/, int /*num_items*/) {}
  // After Finish, for one with no totals: its first result on bootstrap samples of that data.
  virtual std::vector<double> Resample() const { return {}; }
};

struct EvaluatorSpec {
  std::string type;
  std::string doc;
  std::vector<std::string> inputs;  // An optional weight may follow them.
  int optional_inputs = 0;          // How many of the last may be left out, with the weight.
  std::vector<OptionSpec> options = {};
  // Whether it also runs on training batches. Its Add has to be cheap, and to keep all that changes
  // from batch to batch in its totals().
  bool in_training = false;
  // The top_k that its name leaves out. Unless this is 0, a top_k of 0 is refused.
  int unnamed_top_k = -1;
  // RegisterEvaluator fills these in. Unmet gives what it needs of its inputs, if they are not
  // that.
  std::string (*unmet)(const EvaluatorSetup&) = nullptr;
  std::unique_ptr<Evaluator> (*make)(const EvaluatorSetup&) = nullptr;
  // Whether its totals() add up a term for each row. If all that run in training say so, threads
  // may each take some of a batch, and a GPU may pad it.
  bool independent_samples = false;
  // Whether it has AddRankings, so that `test --metrics` offers it to recommenders.
  bool judges_rankings = false;
};

template <class E>
struct RegisterEvaluator {
  explicit RegisterEvaluator(EvaluatorSpec spec) {
    spec.unmet = E::Unmet;
    spec.make = [](const EvaluatorSetup& setup) -> std::unique_ptr<Evaluator> {
      return std::make_unique<E>(setup);
    };
    Registry<EvaluatorSpec>::Add(std::move(spec));
  }
};

}  // namespace paddle_mini
