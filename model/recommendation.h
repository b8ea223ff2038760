#pragma once

#include "model/model.h"

namespace paddle_mini {

// The user of a history that names none.
constexpr const char* kVisitor = "(visitor)";

// Ranks a model's items. It runs the item tower once, and threads may then share it.
class Recommender {
 public:
  // `asker` is a user, or an item for Similar. An item's name lives as long as the Recommender.
  using Visit = std::function<void(const std::string& asker, const std::string& item, float score)>;

  struct Remarks {
    Notes notes;
    int64_t num_surprises = 0;
  };

  // A table of users and items, ready to be looked up by user.
  struct Choices {
    Catalog users;
    Rows items;           // A sparse row for each user.
    Histories histories;  // The same in time order, without those that were rated too low.
  };

  // The items that may be returned.
  struct Candidates {
    std::vector<int> items;  // In rising order.
    std::vector<int> by_popularity;
    Matrix vectors;
    Matrix inverse_lengths;
  };

  // Each of its parts may be null.
  struct Request {
    int top_k;
    // It replaces the history from training, and is excluded too.
    const Choices* history = nullptr;
    const Choices* excluded = nullptr;
    const Candidates* only = nullptr;
  };

  // `new_items` are scored along with the model's own.
  Recommender(const Model& model, const std::optional<Table>& new_items, CpuDevice& host);

  const std::string& user_column() const { return known_.users.id_column(); }
  const std::string& item_column() const { return known_.items.id_column(); }

  // These count the items that the model does not have.
  Choices ReadHistory(const Table& pairs, Remarks& remarks) const;
  Choices ReadExcluded(const Table& pairs, Remarks& remarks) const;
  Candidates ReadCandidates(const Table& items, Remarks& remarks) const;

  // Gives the best items of each distinct user in `table`, in order. A new user with a history,
  // which the user tower does not read, gets the mean of those items' vectors. An unknown user gets
  // the most popular items, scored by their share of the training pairs.
  void Recommend(Table table, const Request& request, const Visit& visit, Remarks& remarks) const;

  // Gives the other items whose vectors have the largest cosines with each distinct one in `table`.
  // It reads only the request's top_k and `only`.
  void Similar(const Table& table, const Request& request, const Visit& visit,
               Remarks& remarks) const;

 private:
  Candidates AllCandidates() const;
  Histories HistoriesOf(const Audience& audience, const Choices* given) const;
  Rows ExcludedOf(const Catalog& users, const Request& request) const;
  Matrix UserVectors(const Table& table, const Request& request, Audience& audience,
                     Remarks& remarks) const;
  void AverageHistories(const Histories& histories, Audience& audience, Matrix& vectors) const;
  void Rank(ConstMatrixView queries, bool by_cosine, const Rows& excluded, const Request& request,
            const std::function<void(int, std::span<const int>, const float*)>& take) const;
  void VisitPopular(const std::string& user, std::span<const int> excluded, const Request& request,
                    const Visit& visit) const;

  const Model& model_;
  const Interactions& known_;
  CpuDevice& host_;
  const Preprocessor user_tower_;
  const IdUse id_use_;
  const HistoryUse history_use_;
  const Catalog items_;
  const std::vector<int64_t> counts_;
  const int64_t total_count_;
  const Candidates all_;
  Histories histories_;  // These two are only for a tower that reads histories.
  std::shared_ptr<const Dataset> history_items_;
};

}  // namespace paddle_mini
