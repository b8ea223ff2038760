#pragma once

#include "model/model.h"
#include "model/tower_vectors.h"
#include "paddle_mini/decoder.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// The node named `layer`; or with no name, the one that the config or its costs make the
// prediction.
int PredictionNode(const Config& config, const Graph& graph, const std::string& layer = "");

// The same for any number of names.
std::vector<int> PredictionNodes(const Config& config, const Graph& graph,
                                 std::span<const std::string> layers);

// Reads one node of a model as a prediction: its values, its best classes, or the labels that it
// chooses. Results are row-major, on the host, and valid until the next call.
class Prediction {
 public:
  struct Best {
    int count = 0;  // For each row.
    std::vector<int> classes;
    std::vector<float> scores;
  };

  Prediction(const Model& model, int node);

  const std::vector<int>& targets() const { return targets_; }
  int width() const;
  // The feed of the labels that the node was trained against, or null.
  const FittedFeed* label() const { return label_; }
  // The same, if the node's values have to be brought back to the units of those labels.
  const FittedFeed* scaled_target() const;

  // Predictions of a scaled target are in the data's own units. A node that has only labels to give
  // gives their ids.
  std::span<const float> Values(const Feed& feed);

  // Each row's `k` best classes, or all if there are fewer. One probability stands for two classes.
  const Best& Top(const Feed& feed, int k);

  // For a node that chooses labels, as a crf or a maxid does, how many for each row; or else 0.
  int labels_per_row() const;
  // Some may be Decoder::kNoLabel.
  std::span<const int> Labels(const Feed& feed);

  // For each row of the last result, which was for `batch`, the row of the file that it belongs to.
  // A cell that is a sequence has one for each step. What pools a query belongs to its first row.
  std::span<const int> FileRows(const Batch& batch);

  // As the training data wrote it.
  std::string ClassName(int id) const;

 private:
  void Run(const Feed& feed);
  void RankYesAndNo(const Feed& feed, int k);

  const Model& model_;
  const int node_;
  const ClassScorer* scorer_;
  const Decoder* decoder_;
  const std::vector<int> targets_;
  const FittedFeed* label_;
  Workspace workspace_;
  Matrix dense_;
  Matrix scores_;
  Array<int> classes_;
  // For a recommender's user tower, if it has an output for each item of a history.
  std::optional<LastSteps> last_steps_;
  std::vector<float> values_;
  Best best_;
  std::vector<int> file_rows_;
};

}  // namespace paddle_mini
