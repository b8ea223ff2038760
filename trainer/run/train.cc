#include "trainer/run/train.h"

#include <filesystem>

#include "model/model_file.h"
#include "trainer/run/callbacks/best_pass.h"
#include "trainer/run/fit.h"
#include "trainer/run/resuming.h"
#include "trainer/run/run_state.h"
#include "trainer/run/training_checks.h"

namespace paddle_mini {
namespace {

std::string MachineOf(const Device& device, const CpuDevice& host, const Ranks& ranks) {
  const std::string own = device.is_host() ? Count(host.threads(), "thread") : "one GPU";
  return ranks.all.count == 1 ? own : Cat(ranks.all.count, " ranks of ", own);
}

// Orders the stages of a run: starting or resuming, a fit, and maybe a refit on all the data.
class Run {
 public:
  Run(const Config& config, Device& device, CpuDevice& host, const TrainOptions& options)
      : config_(config),
        device_(device),
        host_(host),
        options_(options),
        ranks_(*options.ranks),
        notes_(options),
        line_(notes_.out(), options.terminal_columns),
        machine_(MachineOf(device, host, ranks_)),
        graph_(CheckTrainingConfig(config)),
        folder_(config, ranks_.leads()),
        run_log_(folder_, run_),
        schedule_(options.clock),
        data_({config, graph_, options, folder_, run_, notes_, device, host}) {}

  PassReport Train() {
    // Several ranks can stop together only where they agree on it: after a batch, or in validation.
    const ProgressWatch watch(&line_, ranks_.all.count == 1 ? options_.interrupted : nullptr);
    try {
      return StartOrResume();
    } catch (const Cancelled&) {
      const bool is_saved = run_.has_loop();
      throw Interrupted(is_saved ? "stopped. The same command with --resume continues from " +
                                       folder_.checkpoint() + "."
                                 : "stopped before training began.");
    }
  }

 private:
  const DataConfig& files() const { return config_.proto.data_config(); }

  PassReport StartOrResume() {
    if (options_.resume && ranks_.Any(Exists(folder_.checkpoint()))) {
      try {
        resumed_ = ResumeCheckpoint(folder_, config_, options_, device_, run_);
        if (run_.machine() != machine_)
          notes_.Note({Cat("this run began on ", run_.machine(),
                           ", so its rounding may differ from an unbroken one's.")});
        return FitAll();
      } catch (const ChangedRun&) {
        if (!options_.overwrite) throw;
      }
      notes_.Note({folder_.checkpoint() +
                   " belongs to a different run, so training starts from the beginning."});
      resumed_.reset();
      run_.Clear();
    }
    RequireFreeFolder(folder_, config_, options_);
    folder_.RequireWritable();
    // An earlier run's files stay together until this one has a checkpoint to replace them with.
    if (Exists(folder_.checkpoint()) || Exists(folder_.model())) run_log_.HoldBack();
    RecordSettings(config_, run_);
    return config_.proto.num_passes() == 0 ? SaveUntrained() : FitAll();
  }

  PassReport FitAll() {
    Source all = data_.Prepare(resumed_);
    if (!HoldsOut(files())) return Fit(std::move(all), {}, /*saves=*/true);

    if (run_.refit_passes() == 0) {
      HeldOut parts = HoldOut(data_.blueprint(), all);
      if (parts.valid.empty()) {
        notes_.Note(
            {all.table.path +
             ": each row has the last of some class or id, so none is held out for validation."});
        return Fit(std::move(all), {}, /*saves=*/true);
      }
      const bool refits = config_.proto.early_stopping().refit();
      if (!refits) all = {};
      PassReport best = Fit(std::move(parts.train), std::move(parts.valid), /*saves=*/!refits);
      if (!refits || best.pass == 0) return best;
      run_.set_refit_passes(best.pass);
      run_.set_refit_is_final(BestPass(config_, best).IsOutOfPatience(run_.loop().passes()));
      run_.clear_best();
      notes_.out() << "refitting on all the data, up to pass " << best.pass
                   << "; the validation metrics are from before the refit" << std::endl;
    }
    return Fit(std::move(all), {}, /*saves=*/true);
  }

  PassReport SaveUntrained() {
    Source train = data_.Prepare(resumed_), valid;
    const Model model = data_.NewModel(train, valid);
    if (!ranks_.leads()) return {};
    SaveModel(model, folder_.model());
    std::error_code ignored;
    std::filesystem::remove(folder_.checkpoint(), ignored);
    std::filesystem::remove(folder_.staged_model(), ignored);
    run_log_.Remove();
    notes_.out() << "saved the starting weights in " << folder_.model() << std::endl;
    return {};
  }

  PassReport Fit(Source rows, Source held_out, bool saves) {
    return RunFit(
        {config_, options_, host_, machine_, folder_, run_, run_log_, schedule_, notes_, line_,
         data_},
        {std::exchange(resumed_, std::nullopt), std::move(rows), std::move(held_out), saves});
  }

  const Config& config_;
  Device& device_;
  CpuDevice& host_;
  const TrainOptions& options_;
  Ranks& ranks_;
  RunNotes notes_;
  StatusLine line_;
  const std::string machine_;
  const Graph graph_;
  const RunFolder folder_;
  RunState run_;
  RunLog run_log_;
  SaveSchedule schedule_;
  RunData data_;
  std::optional<Model> resumed_;  // The checkpoint's, until a fit takes it.
};

}  // namespace

PassReport Train(const Config& config, Device& device, CpuDevice& host,
                 const TrainOptions& options) {
  return Run(config, device, host, options).Train();
}

}  // namespace paddle_mini
