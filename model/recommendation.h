#pragma once

#include "model/model.h"

namespace paddle_mini {

// Ranks a model's items for users. It runs the item tower once, and threads may then share it.
class Recommender {
 public:
  // An item's name lives as long as the Recommender does.
  using Visit = std::function<void(const std::string& user, const std::string& item, float score)>;

  struct Remarks {
    Notes notes;
    int64_t num_surprises = 0;
  };

  // `new_items` are scored along with the model's own.
  Recommender(const Model& model, const std::optional<Table>& new_items, CpuDevice& host);

  // Gives the best items of each distinct user in `table`, in order, less the `excluded_pairs`. A
  // user of whom the model knows nothing gets the most popular ones, scored by their share of the
  // training pairs.
  Remarks Recommend(Table table, const std::optional<Table>& excluded_pairs, int top_k,
                    const Visit& visit) const;

 private:
  void VisitPopular(const std::string& user, int count, std::span<const int> excluded,
                    const Visit& visit) const;

  const Model& model_;
  const Interactions& known_;
  CpuDevice& host_;
  const Preprocessor user_tower_;
  Catalog items_;
  Matrix item_vectors_;
  std::vector<int64_t> counts_;
  int64_t total_count_;
  std::vector<int> by_popularity_;
};

}  // namespace paddle_mini
