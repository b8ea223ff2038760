#pragma once

#include <deque>

#include "model/prediction.h"

namespace paddle_mini {

class DataFiles;

// Whether it has a large network for each step of a text, as a pretrained encoder does. One row is
// then worth sharing among threads, so such a model is on the team's device.
bool HasHeavyRows(const Model& model);

// Puts a model that is on the host on whichever of the two devices a PredictionLoop wants it.
void PlaceForPrediction(Model& model, CpuDevice& alone, CpuDevice& team);

// What is asked of each row.
struct Question {
  // kOwn is labels from a layer that chooses labels, and scores from any other.
  enum class Kind { kScores, kTop, kLabels, kOwn };

  Kind kind = Kind::kScores;
  int k = 0;  // For kTop.
};

// The answers for some of a table's rows, in its order.
struct Answers {
  int width = 0;              // The scores or classes in each answer.
  std::vector<int> rows;      // Each answer's row. A cell that is a sequence has an answer a step.
  std::vector<int> classes;   // Empty for kScores. For kLabels, some may be Decoder::kNoLabel.
  std::vector<float> scores;  // Empty for kLabels.
};

// Every kind of prediction goes through this: it encodes a table, predicts its batches on the
// team's threads, checks the results and gives them in the order of the rows. It keeps its buffers,
// so each caller that shares a model needs its own.
class PredictionLoop {
 public:
  // Each part of the rows has Answers for each node in turn.
  using Take = std::function<void(const Table&, std::span<const Answers>)>;

  struct Settings {
    // A batch stays on one thread, so its bits are the same for any number of them. The model is
    // where PlaceForPrediction puts it, or on a GPU.
    CpuDevice& alone;
    const CpuDevice& team;
    // Batches are then small enough to allocate nothing and to give a row the same bits wherever it
    // is, and rows that are in no queries are all one query.
    bool serves_requests = false;
  };

  PredictionLoop(const Model& model, std::vector<int> nodes,
                 std::shared_ptr<const Preprocessor> preprocessor, Settings settings);

  const Prediction& prediction(int output = 0) const { return workers_[0]->predictions[output]; }

  // Resets the notes and the count of surprises.
  void Begin(bool takes_notes);
  const Notes& notes() const { return data_.notes; }
  int64_t num_surprises() const { return data_.num_surprises; }

  // `take` gets the answers a part at a time, and so may have had some before an error is thrown.
  void Run(Table& table, Question question, const Take& take);

  // The same for files, a piece at a time; a pipe's rows are answered as they come. Before each
  // piece it asks whether it `goes_on`, given the readers' notes so far.
  void Run(const std::string& path, Question question, const Take& take,
           const std::function<bool(const Notes&)>& goes_on = {});
  void Run(const DataFiles& files, Question question, const Take& take,
           const std::function<bool(const Notes&)>& goes_on = {});

 private:
  struct Worker {
    Worker(const Model& model, std::span<const int> nodes) {
      for (const int node : nodes) predictions.emplace_back(model, node);
    }

    std::deque<Prediction> predictions;
    Batch batch;
  };

  void RunPiece(Table& table, Question question, const Take& take);
  int BatchSize(Question question);
  int BatchesOfPart() const;
  std::span<Answers> PredictRound(const Table& table, Question question, int first, int end,
                                  const Take* take_before_error);
  void PredictPart(const Table& table, Question question, int first, int end, int worker,
                   std::span<Answers> outputs);

  const Model& model_;
  const std::vector<int> nodes_;
  const std::shared_ptr<const Preprocessor> preprocessor_;
  const Settings settings_;
  const bool has_heavy_rows_;
  std::vector<std::unique_ptr<Worker>> workers_;  // Each is made when it is first needed.
  Table slice_;
  Dataset data_;
  Batcher batcher_;
  std::vector<Answers> parts_;
};

}  // namespace paddle_mini
