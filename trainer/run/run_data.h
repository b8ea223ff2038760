#pragma once

#include "model/model.h"
#include "proto/run_state.pb.h"
#include "trainer/run/run_folder.h"
#include "trainer/run/run_notes.h"

namespace paddle_mini {

// Reads a run's data, puts it on the run's record, and fits new models to it.
class RunData {
 public:
  struct Parts {
    const Config& config;
    const Graph& graph;
    const TrainOptions& options;
    const RunFolder& folder;
    RunState& run;
    RunNotes& notes;
    Device& device;
    CpuDevice& host;
  };

  explicit RunData(Parts parts) : parts_(parts) {}

  // Reads the training data, and finds what its columns are. `resumed` is the checkpoint's model.
  Source Prepare(const std::optional<Model>& resumed);

  // The rest come after that.
  const Blueprint& blueprint() const { return blueprint_.value(); }

  // With its starting weights. It reads `valid`, unless that was held out of `train`.
  Model NewModel(Source& train, Source& valid);
  void ReadValidation(const Model& model, Source& valid);

  // It is empty if there is none, which a resumed run has to notice too.
  Source ReadTestData(const Model& model) { return Read("test_data", model, files().test_data()); }

  void Record(const std::string& field, Source& source);

 private:
  const DataConfig& files() const { return parts_.config.proto.data_config(); }
  std::optional<Table> InMemory(const std::string& name) const;
  Source ReadTrainingData(const std::optional<Model>& resumed);
  Source Read(const std::string& field, const Model& model, const std::string& name);
  std::string StartingPath() const;

  Parts parts_;
  std::optional<Model> earlier_;  // The one to fine-tune, until a fit takes it.
  std::optional<Blueprint> blueprint_;
  bool began_untyped_ = false;
  bool showed_schema_ = false;
};

}  // namespace paddle_mini
