#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <variant>

#include "api/include/paddle_mini/predictor.h"
#include "trainer/recommendation.h"

namespace paddle_mini {

class Prediction;

// What is behind a Predictor and Python's Model: a loaded model, and the buffers that calls borrow.
class Service {
 public:
  // A request, or the path of a file in the format of the training data.
  using PathOrInputs = std::variant<std::span<const Input>, std::string>;

  Service(const std::string& model, const std::string& output_layer);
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

  // Has predict(prediction, feed) add each batch's results, and puts them in row order.
  template <class Result, class Predict>
  void Run(const PathOrInputs& source, std::vector<Result>& results, const Predict& predict) const;

  Dataset EncodeTable(Table table) const;

  mutable CpuDevice device_{1};  // So all work stays on the caller's thread.
  const Model model_;
  const int node_;
  const std::vector<int> targets_;
  const std::vector<Vocabulary> vocabularies_;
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
