#include "trainer/run/callbacks/checkpointer.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include "model/model_file.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"
#include "trainer/run/run_state.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

namespace fs = std::filesystem;

double BytesIn(const auto& matrices) {
  double bytes = 0;
  for (const Matrix& matrix : matrices) bytes += static_cast<double>(matrix.size() * sizeof(float));
  return bytes;
}

}  // namespace

void Checkpointer::CatchUp() {
  if (!parts_.writes) return;
  const RunFolder& folder = parts_.folder;
  if (ChecksumOf(folder.staged_model()) == parts_.run.model_checksum()) PublishStagedModel();
  std::error_code ignored;
  fs::remove(folder.staged_model(), ignored);
  if (!parts_.saves_model || parts_.run.best().pass() == 0) folder.SetModelAside();
  // Checkpoints of format 1 staged nothing: their model came after them, and then their line.
  const bool is_behind = !parts_.run.has_model_checksum() && !parts_.log.HasRecentLines();
  if (HoldsKeptPass() && (is_behind || !folder.HasModelOf(parts_.run))) {
    const uint64_t checksum =
        SaveWeightsAsModel(parts_.model, parts_.model.weights, folder.model(), "model");
    parts_.run.set_model_checksum(checksum);
  }
  parts_.log.CatchUp();
}

// The model that goes with the checkpoint is staged again, for a resumed run to put back. With no
// such model, the run's settings there show which run may start again over this one.
void Checkpointer::RescueModel() noexcept {
  if (unsaved_ == nullptr || parts_.log.is_held_back()) return;
  try {
    const RunFolder& folder = parts_.folder;
    fs::remove(folder.staged_model());
    if (Exists(folder.model())) {
      fs::copy_file(folder.model(), folder.staged_model());
    } else {
      RunState marker;
      *marker.mutable_settings() = parts_.run.settings();
      std::ofstream file(folder.staged_model(), std::ios::binary);
      if (!marker.SerializeToOstream(&file)) return;
    }
    SaveWeightsAsModel(parts_.model, *unsaved_, folder.model(), "model");
  } catch (const std::exception&) {
    return;  // The error that ended the run is the one to report.
  }
}

void Checkpointer::OnBatchEnd(TrainState& state) {
  if (state.stop) return;  // The end of the pass comes next, and saves.
  const int64_t period = parts_.model.config.proto.checkpoint_batches();
  const int64_t batches = int64_t{state.report.pass - 1} * state.num_batches + state.batch;
  const bool interrupted = parts_.consensus.interrupted();
  if (!interrupted && (period == 0 || batches % period != 0)) return;
  parts_.trainer.Snapshot([&](const LoopState& loop) {
    *parts_.run.mutable_loop() = loop;
    if (parts_.writes) Save();
  });
  if (interrupted) ReportStop(state);
}

void Checkpointer::BreakOffAfter(const TrainState& state) {
  *parts_.run.mutable_loop() = parts_.trainer.after_last_batch();
  if (parts_.writes) Save();
  ReportStop(state);
}

void Checkpointer::ReportStop(const TrainState& state) const {
  throw Interrupted(Cat("stopped after batch ", state.batch, " of pass ", state.report.pass,
                        ", and saved ", parts_.folder.checkpoint(),
                        ". The same command with --resume continues from there."));
}

void Checkpointer::OnPassEnd(TrainState& state) {
  RunState& run = parts_.run;
  *run.mutable_best() = Store(parts_.best.report());
  run.set_stopped(state.stop);
  parts_.trainer.Snapshot([&](const LoopState& loop) { *run.mutable_loop() = loop; });
  if (!parts_.writes) return;
  if (HoldsKeptPass()) unsaved_ = &parts_.model.weights;
  parts_.log.Add(state.report);
  if (IsDue(state)) {
    Save();
  } else if (HoldsKeptPass()) {
    CopyWeights();
  }
  parts_.log.Write();
}

bool Checkpointer::IsDue(const TrainState& state) const {
  constexpr double kMostShareOfMemory = 1.0 / 8;
  const bool ends_fit = state.stop || state.report.pass == state.num_passes;
  const bool has_room_for_copy =
      BytesIn(parts_.model.weights) <=
      kMostShareOfMemory * static_cast<double>(parts_.host.MemoryBytes()) / state.rank.count;
  return ends_fit || parts_.model.config.proto.checkpoint_batches() > 0 ||
         (HoldsKeptPass() && !has_room_for_copy) || parts_.schedule.IsDue(BytesToSave()) ||
         (parts_.log.is_held_back() && parts_.schedule.IsQuick(BytesToSave()));
}

double Checkpointer::BytesToSave() const {
  return BytesIn(parts_.model.weights) * (unsaved_ ? 2 : 1) +
         BytesIn(parts_.trainer.optimizer_states());
}

void Checkpointer::Save() {
  parts_.schedule.Time(BytesToSave(), [this] {
    const RunFolder& folder = parts_.folder;
    if (unsaved_) {
      parts_.run.set_model_checksum(
          SaveWeightsAsModel(parts_.model, *unsaved_, folder.staged_model(), "checkpoint's model"));
    }
    SaveCheckpoint(parts_.model, parts_.run.SerializeAsString(), parts_.trainer.optimizer_states(),
                   folder.checkpoint());
    if (std::exchange(unsaved_, nullptr)) {
      PublishStagedModel();
    } else if (parts_.log.is_held_back()) {
      folder.SetModelAside();
    }
    parts_.log.Commit();
  });
}

void Checkpointer::PublishStagedModel() const {
  if (AtomicFile::Rename(parts_.folder.staged_model(), parts_.folder.model())) {
    std::error_code ignored;
    fs::remove(parts_.folder.replaced_model(), ignored);
    return;
  }
  Fail(parts_.folder.model(), ": cannot write the model: ", LastSystemError(),
       ". Remove whatever is in the way, and continue with --resume.");
}

void Checkpointer::CopyWeights() {
  const Weights& weights = parts_.model.weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (i == copy_.size()) copy_.emplace_back(parts_.host, weights[i].rows(), weights[i].cols());
    weights[i].device().Download(copy_[i].data(), weights[i].data(),
                                 weights[i].size() * sizeof(float));
  }
  unsaved_ = &copy_;
}

// Whether the weights are now those that model.pmodel should have.
bool Checkpointer::HoldsKeptPass() const {
  const LoopState& loop = parts_.run.loop();
  return parts_.saves_model && loop.pass_batches() == 0 &&
         loop.passes() == parts_.run.best().pass();
}

}  // namespace paddle_mini
