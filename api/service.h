#pragma once

#include <array>
#include <atomic>
#include <variant>

#include "api/request.h"
#include "model/classes.h"
#include "model/devices.h"
#include "model/prediction_loop.h"
#include "model/recommendation.h"
#include "model/search/index.h"

namespace paddle_mini {

// What is behind a Predictor and Python's Model: a loaded model, and the buffers that calls borrow.
class Service {
 public:
  // Inputs, a request that has been filled, a table as a reader would give it, or the path of a
  // file in the training data's format.
  using Data = std::variant<std::span<const Input>, Request*, Table*, std::string>;

  // Which requests are split among threads. A server uses its cores for concurrent requests
  // instead.
  enum class Sharing { kLargeRequests, kHeavyRows };

  // For `threads`, 0 takes every core.
  Service(const std::string& model, const std::string& output_layer, int threads = 1,
          Sharing sharing = Sharing::kLargeRequests);
  ~Service();

  const Model& model() const { return model_; }
  uint64_t checksum() const { return checksum_; }
  int node() const { return node_; }
  const Preprocessor& preprocessor() const { return *preprocessor_; }
  const std::vector<std::string>& columns() const { return columns_; }
  int width() const { return width_; }
  // There are none unless the node was trained on classes.
  std::vector<std::string> classes() const {
    return {classes_.names.begin(), classes_.names.begin() + classes_.count};
  }
  const std::optional<std::string>& positive_class() const { return classes_.positive; }
  int64_t num_surprises() const { return num_surprises_; }

  // How many labels TopLabels gives for each row.
  int LabelsPerRow(int k) const;

  // These add to `notes`, if there are any, what was skipped or was unlike the training data.
  void Scores(const Data& data, std::vector<float>& scores, Notes* notes = nullptr) const;
  // Returns how many labels each row has.
  int TopLabels(const Data& data, int k, std::vector<Choice>& labels, Notes* notes = nullptr) const;
  // A null `user` is an anonymous visitor.
  void TopItems(Request* user, const ItemLists& lists, int k, std::vector<Choice>& items,
                Notes* notes = nullptr) const;
  void SimilarItems(const std::string& item, std::optional<ItemNames> only, int k,
                    std::vector<Choice>& items, Notes* notes = nullptr) const;

  int EmbeddingWidth() const;
  void Embed(const Data& data, Side side, std::vector<float>& vectors,
             Notes* notes = nullptr) const;
  // With a `file`, as IndexOf. With no `corpus`, it only reads that.
  Index MakeIndex(const std::optional<Data>& corpus, const std::string& file,
                  Notes* notes = nullptr) const;
  std::vector<Hit> Search(const Index& index, const Data& queries, int k,
                          Notes* notes = nullptr) const;

 private:
  struct Session;
  class Loan;

  bool Decodes(int k) const;
  void Run(const Data& data, Question question, const PredictionLoop::Take& take,
           Notes* notes) const;
  void UseEmbedder(const Data& data, Side side, Notes* notes,
                   const std::function<void(Embedder&, Table&)>& use) const;
  void Report(const PredictionLoop& loop, Notes* notes) const;
  using AskForItems = std::function<void(const Recommender&, Recommender::Request,
                                         const Recommender::Visit&, Recommender::Remarks&)>;
  void RankItems(std::optional<ItemNames> only, int k, std::vector<Choice>& items, Notes* notes,
                 const AskForItems& ask) const;

  mutable CpuDevice device_{1};
  mutable CpuDevice team_;
  const Model model_;
  const uint64_t checksum_;
  const bool shares_requests_;
  const int node_;
  const std::shared_ptr<const Preprocessor> preprocessor_;
  const ClassNames classes_;
  std::vector<std::string> columns_;
  int width_ = 0;
  int labels_per_row_ = 0;
  std::optional<Recommender> recommender_;

  mutable std::atomic<int64_t> num_surprises_ = 0;
  // Sessions that no call is using. There is no lock, which a forked child could find held for
  // ever.
  mutable std::array<std::atomic<Session*>, kMostThreads> idle_ = {};
};

}  // namespace paddle_mini
