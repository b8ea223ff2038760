#include "trainer/callbacks/checkpointer.h"

#include <filesystem>
#include <fstream>

#include "trainer/model_file.h"
#include "trainer/run_state.h"
#include "trainer/train.h"

namespace paddle_mini {

void Checkpointer::CatchUp() {
  RunState& run = parts_.run;
  std::error_code missing;
  const uint64_t size = std::filesystem::file_size(parts_.folder.metrics(), missing);
  // Lines that someone has removed stay removed.
  run.set_metrics_bytes(missing ? 0 : std::min(run.metrics_bytes(), size));
  std::ifstream file(parts_.folder.metrics());
  file.seekg(static_cast<std::streamoff>(run.metrics_bytes()));
  const std::string rest{std::istreambuf_iterator<char>(file), {}};
  if (rest != LastLine() || (HoldsKeptPass() && !Exists(parts_.folder.model()))) Publish();
}

void Checkpointer::OnBatchEnd(TrainState& state) {
  if (state.stop) return;  // The end of the pass comes next, and saves.
  const int64_t period = parts_.model.config.proto.checkpoint_batches();
  const int64_t batches = int64_t{state.report.pass - 1} * state.num_batches + state.batch;
  const bool interrupted = parts_.consensus.interrupted();
  if (!interrupted && (period == 0 || batches % period != 0)) return;
  Save();
  if (parts_.run.metrics_lines() == 0) Publish();  // Clears an overwritten run's logs.
  if (!interrupted) return;
  throw Interrupted(Cat("stopped after batch ", state.batch, " of pass ", state.report.pass,
                        ", and saved ", parts_.folder.checkpoint(),
                        ". The same command with --resume goes on from there."));
}

void Checkpointer::OnPassEnd(TrainState& state) {
  RunState& run = parts_.run;
  run.set_metrics_bytes(run.metrics_bytes() + LastLine().size());
  run.set_metrics_lines(run.metrics_lines() + 1);
  *run.mutable_last() = Store(state.report);
  *run.mutable_best() = Store(parts_.best.report());
  run.set_stopped(state.stop);
  Save();
  Publish();
}

void Checkpointer::Save() {
  parts_.trainer.Snapshot([&](const LoopState& loop) {
    *parts_.run.mutable_loop() = loop;
    if (!parts_.writes) return;
    SaveCheckpoint(parts_.model, parts_.run.SerializeAsString(), parts_.trainer.optimizer_states(),
                   parts_.folder.checkpoint());
  });
}

void Checkpointer::Publish() {
  if (!parts_.writes) return;
  const RunState& run = parts_.run;
  if (HoldsKeptPass()) SaveModel(parts_.model, parts_.folder.model());
  if (run.metrics_lines() <= 1) parts_.board.RemoveEarlierFiles();
  if (run.has_last()) parts_.board.Add(ReportOf(run.last()), run.metrics_lines());
  WriteLog(parts_.folder.metrics(), run.metrics_bytes(), LastLine());
}

// Whether the weights are now those that model.pmodel should have.
bool Checkpointer::HoldsKeptPass() const {
  const LoopState& loop = parts_.run.loop();
  return parts_.saves_model && loop.pass_batches() == 0 &&
         loop.passes() == parts_.run.best().pass();
}

std::string Checkpointer::LastLine() const {
  return parts_.run.has_last() ? ReportOf(parts_.run.last()).ToJson() + '\n' : "";
}

}  // namespace paddle_mini
