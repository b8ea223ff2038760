#pragma once

#include <set>

#include "api/service.h"
#include "serve/metrics.h"
#include "serve/shared_batches.h"
#include "serve/turns.h"

namespace paddle_mini {

// One loaded model, and its answers to each route, as JSON. Any number of threads may share it.
class ServedModel {
 public:
  struct Settings {
    std::string path;
    std::string output_layer;
    int threads;
    ServeLimits limits;
  };

  // It borrows both.
  ServedModel(const Settings& settings, ServerMetrics& metrics);

  const std::string& kind() const { return kind_; }
  const std::vector<std::string>& routes() const { return routes_; }
  std::string checksum() const;
  int64_t num_surprises() const { return service_.num_surprises(); }
  std::string Info() const;

  std::string Predict(std::string& body, Turns::Turn turn);
  std::string Recommend(std::string& body, Turns::Turn turn);
  std::string Embed(std::string& body, Turns::Turn turn);
  std::string Rerank(std::string& body, Turns::Turn turn);

 private:
  const Model& model() const { return service_.model(); }
  std::string FindKind() const;
  void RequireShortSequences(const Table& rows) const;
  RowResults Score(Table& rows, int top_k, Turns::Turn& turn, Notes* notes);
  std::vector<float> VectorsOf(Table texts, Side side, Turns::Turn& turn);
  std::vector<float> ScorePairs(const RerankRequest& request, Turns::Turn& turn);
  std::vector<float> ScoreByVectors(const RerankRequest& request, Turns::Turn& turn);

  const Settings& settings_;
  ServerMetrics& metrics_;
  const Service service_;
  const RowFormat row_format_;
  std::optional<RowFormat> user_format_;
  const FittedFeed* pair_feed_ = nullptr;  // A cross-encoder's.
  // For a model that embeds text: that of queries, and that of documents.
  std::vector<std::unique_ptr<const Preprocessor>> tokenizers_;
  std::string kind_;
  std::set<std::string> sequence_columns_;  // Those whose steps the model itself does not limit.
  std::vector<std::string> routes_;
  bool has_one_answer_a_row_ = false;
  std::optional<SharedBatches> shared_;  // Only a BERT encoder gains by sharing.
};

}  // namespace paddle_mini
