#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <variant>

#include "api/include/paddle_mini/predictor.h"
#include "model/recommendation.h"

namespace paddle_mini {

class Prediction;

// What is behind a Predictor and Python's Model: a loaded model, and the buffers that calls borrow.
class Service {
 public:
  // A request, or the path of a file in the format of the training data.
  using PathOrInputs = std::variant<std::span<const Input>, std::string>;

  // A large request is shared among so many `threads`. 0 takes every core.
  Service(const std::string& model, const std::string& output_layer, int threads = 1);
  ~Service();

  const Model& model() const { return model_; }
  const std::vector<std::string>& columns() const { return columns_; }
  int width() const { return width_; }

  void Scores(const PathOrInputs& source, std::vector<float>& scores) const;
  // Returns how many labels each row has.
  int TopLabels(const PathOrInputs& source, int k, std::vector<Choice>& labels) const;
  void TopItems(std::span<const Input> user, std::span<const char* const> exclude, int k,
                std::vector<Choice>& items) const;

 private:
  struct Session;
  class Loan;

  // Has predict(prediction, feed, results) add each batch's results, and puts them in row order.
  template <class Result, class Predict>
  void Run(const PathOrInputs& source, std::vector<Result>& results, const Predict& predict) const;

  // How many ranges a request of so many batches is cut into, for the threads to share.
  int RangesFor(int batches) const;

  // Calls run(session, range, results) for each of those, and joins their results.
  template <class Result, class RunRange>
  void ShareBatches(int batches, Session& own, std::vector<Result>& results,
                    const RunRange& run) const;

  Dataset EncodeTable(Table table) const;

  mutable CpuDevice device_{1};  // A batch stays on one thread, so its bits are always the same.
  const CpuDevice team_;
  const Model model_;
  const int node_;
  const std::vector<int> targets_;
  const std::vector<FeedIndex> indices_;
  std::vector<std::string> columns_;
  bool reads_groups_ = false;
  int width_ = 0;
  int labels_per_row_ = 0;
  std::vector<std::string> class_names_;
  std::optional<Recommender> recommender_;

  mutable std::mutex mutex_;
  mutable std::list<Session> idle_;
};

}  // namespace paddle_mini
