#include "trainer/run/resuming.h"

#include <fstream>

#include "model/model_file.h"
#include "trainer/run/run_state.h"

namespace paddle_mini {
namespace {

// Such a run leaves its best pass and its settings, and may start again.
bool FailedBeforeACheckpoint(const RunFolder& folder, const Config& config) {
  std::ifstream file(folder.staged_model(), std::ios::binary);
  RunState failed;
  return failed.ParseFromIstream(&file) && HasSettings(failed, config);
}

}  // namespace

void RequireFreeFolder(const RunFolder& folder, const Config& config, const TrainOptions& options) {
  if (options.overwrite || !options.ranks->leads()) return;
  if (Exists(folder.checkpoint())) {
    Fail(folder.path(),
         ": a run is here already. Give --resume to continue it, --overwrite to "
         "replace it, or another --save_dir.");
  }
  if (Exists(folder.model()) && !(options.resume && FailedBeforeACheckpoint(folder, config))) {
    Fail(folder.model(),
         ": a model is here already, with no checkpoint to resume. Give --overwrite "
         "to replace it, or another --save_dir.");
  }
}

Model ResumeCheckpoint(const RunFolder& folder, const Config& config, const TrainOptions& options,
                       Device& device, RunState& run) {
  Checkpoint checkpoint = LoadCheckpoint(folder.checkpoint(), device);
  if (!run.ParseFromString(checkpoint.run) || !run.has_loop()) RejectCheckpoint(folder);
  RecordSettings(config, run);
  const int passes = config.proto.num_passes();
  if (options.overwrite && passes < run.loop().passes()) throw ChangedRun("it had more passes");
  if (run.refit_passes() > 0 && passes > run.num_passes() && !run.refit_is_final()) {
    throw ChangedRun(
        Cat(config.source.At("num_passes"), "this run chose among ", run.num_passes(),
            " passes and has begun its refit, so it cannot take more. Give --overwrite "
            "to start again."));
  }
  TrainerConfig& stored = checkpoint.model.config.proto;
  stored.set_num_passes(run.refit_passes() > 0 ? run.num_passes() : passes);
  stored.set_checkpoint_batches(config.proto.checkpoint_batches());
  return std::move(checkpoint.model);
}

void RejectCheckpoint(const RunFolder& folder) {
  Fail(folder.checkpoint(),
       ": it does not say where its run stopped. Give it to --init_model_path, or start again with "
       "--overwrite and no --resume.");
}

}  // namespace paddle_mini
