#include "trainer/run/train.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include "data/io/split.h"
#include "model/model_file.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/run/callbacks/checkpointer.h"
#include "trainer/run/callbacks/evaluation.h"
#include "trainer/run/callbacks/progress.h"
#include "trainer/run/run_data.h"
#include "trainer/run/run_state.h"
#include "trainer/run/training_checks.h"
#include "trainer/run/verdict.h"
#include "trainer/training_set.h"

namespace paddle_mini {
namespace {

std::string Summary(const Model& model, TrainingSet& data, const std::string& machine) {
  int64_t weights = 0;
  for (const Parameter& parameter : model.network.parameters()) weights += parameter.size();
  const OptimizationConfig& opt = model.config.proto.opt_config();
  const bool is_ranking = !model.schema.ColumnOf(ColumnSchema::QUERY).empty() ||
                          ReaderOf(model.config).scatters_queries;
  const std::string batch = !model.network.graph().takes_sequences()
                                ? Count(opt.batch_size(), "row")
                            : is_ranking ? Count(opt.batch_size(), "query", "queries")
                                         : Count(opt.batch_size(), "sequence");
  return Cat(
      "training ", Count(weights, "weight"), " on ", Count(data.batches().num_rows(), "row"),
      " with ", opt.learning_method(), ", on ", machine, "; gradients are the ",
      SumsGradients(opt) ? "sum" : "mean", " over batches of ", batch,
      data.buffer() == 0 ? "" : Cat("; streaming, with a shuffle_buffer of ", data.buffer()));
}

// Marks each pass as part of a refit, and ends the run after the one that validation chose.
class Refit final : public Callback {
 public:
  explicit Refit(int passes) : passes_(passes) {}

  void OnPassBegin(TrainState& state) override { state.report.refit = passes_ > 0; }
  void OnPassEnd(TrainState& state) override { state.stop |= state.report.pass == passes_; }

 private:
  int passes_;  // 0 in a first fit.
};

std::string MachineOf(const Device& device, const CpuDevice& host, const Ranks& ranks) {
  const std::string own = device.is_host() ? Count(host.threads(), "thread") : "one GPU";
  return ranks.all.count == 1 ? own : Cat(ranks.all.count, " ranks of ", own);
}

class AfterFirstPass final : public Callback {
 public:
  explicit AfterFirstPass(std::function<void()> action) : action_(std::move(action)) {}

  void OnPassEnd(TrainState& /*state*/) override {
    if (action_) std::exchange(action_, nullptr)();
  }

 private:
  std::function<void()> action_;
};

// One run: a fit, and maybe a second on all the data.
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
      throw Interrupted(is_saved ? "stopped. The same command with --resume goes on from " +
                                       folder_.checkpoint() + "."
                                 : "stopped before training began.");
    }
  }

 private:
  const DataConfig& files() const { return config_.proto.data_config(); }

  PassReport StartOrResume() {
    if (options_.resume && ranks_.Any(Exists(folder_.checkpoint()))) {
      try {
        OpenCheckpoint();
        return FitAll();
      } catch (const ChangedRun&) {
        if (!options_.overwrite) throw;
      }
      notes_.Note({folder_.checkpoint() + " is of another run, so this one starts afresh."});
      resumed_.reset();
      run_.Clear();
    }
    RequireFreeFolder();
    folder_.RequireWritable();
    // An earlier run's files stay together until this one has a checkpoint to replace them with.
    if (Exists(folder_.checkpoint()) || Exists(folder_.model())) run_log_.HoldBack();
    RecordSettings(config_, run_);
    return config_.proto.num_passes() == 0 ? SaveUntrained() : FitAll();
  }

  void RequireFreeFolder() const {
    if (options_.overwrite || !ranks_.leads()) return;
    if (Exists(folder_.checkpoint())) {
      Fail(folder_.path(),
           ": a run is here already. Give --resume to go on with it, --overwrite to "
           "replace it, or another --save_dir.");
    }
    if (Exists(folder_.model()) && !(options_.resume && FailedHereBeforeACheckpoint())) {
      Fail(folder_.model(),
           ": a model is here already, with no checkpoint to resume. Give --overwrite "
           "to replace it, or another --save_dir.");
    }
  }

  // Such a run leaves its best pass and its settings, and may start again.
  bool FailedHereBeforeACheckpoint() const {
    std::ifstream file(folder_.staged_model(), std::ios::binary);
    RunState failed;
    return failed.ParseFromIstream(&file) && HasSettings(failed, config_);
  }

  void OpenCheckpoint() {
    Checkpoint checkpoint = LoadCheckpoint(folder_.checkpoint(), device_);
    if (!run_.ParseFromString(checkpoint.run) || !run_.has_loop()) NotResumable();
    RecordSettings(config_, run_);
    const int passes = config_.proto.num_passes();
    if (options_.overwrite && passes < run_.loop().passes()) throw ChangedRun("it had more passes");
    if (run_.refit_passes() > 0 && passes > run_.num_passes() && !run_.refit_is_final()) {
      throw ChangedRun(
          Cat(config_.source.At("num_passes"), "this run chose among ", run_.num_passes(),
              " passes and has begun its refit, so it cannot take more. Give --overwrite "
              "to start again."));
    }
    if (run_.machine() != machine_)
      notes_.Note({Cat("this run began on ", run_.machine(),
                       ", so its rounding may differ from an unbroken one's.")});
    TrainerConfig& stored = checkpoint.model.config.proto;
    stored.set_num_passes(run_.refit_passes() > 0 ? run_.num_passes() : passes);
    stored.set_checkpoint_batches(config_.proto.checkpoint_batches());
    resumed_ = std::move(checkpoint.model);
  }

  [[noreturn]] void NotResumable() const {
    Fail(folder_.checkpoint(),
         ": it does not say where its run stopped. Give it to "
         "--init_model_path, or start again with --overwrite and no --resume.");
  }

  PassReport FitAll() {
    Source all = data_.Prepare(resumed_);
    if (!files().valid_data().empty() || files().valid_share() == 0)
      return Fit(std::move(all), {}, /*saves=*/true);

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
    const bool resumes = resumed_.has_value();
    Model model = resumes ? *std::exchange(resumed_, std::nullopt) : data_.NewModel(rows, held_out);
    if (rows.stream) data_.Record("train_data", rows);
    const int readers = rows.stream ? rows.stream->readers().all.count : 1;
    if (resumes) data_.ReadValidation(model, held_out);
    RequireTrainingMemory(config_, model.network);

    Meter meter(model.network, /*training=*/false);
    TrainingSet train(model, std::move(rows), meter.targets(),
                      run_.has_shuffle_buffer() ? run_.shuffle_buffer() : files().shuffle_buffer(),
                      host_, ranks_);
    run_.set_shuffle_buffer(train.buffer());
    std::optional<TestSet> valid, test;
    if (!held_out.empty())
      valid.emplace(model, std::move(held_out), Purpose::kValidation, host_, ranks_);
    if (Source given = data_.ReadTestData(model); !given.empty())
      test.emplace(model, std::move(given), Purpose::kTesting, host_, ranks_);
    const auto note_data = [&] {
      notes_.Note(train.GatherNotes().Lines());
      if (valid) notes_.Note(valid->notes().Lines());
      if (test) notes_.Note(test->notes().Lines());
    };
    note_data();
    if (!resumes) notes_.Warn(RequireSomethingToLearn(model, train.batches().num_samples()));
    if (resumes && saves) RequireKeptModel();

    Trainer trainer(model, train.batches(), ranks_);
    BestPass best(config_, ReportOf(run_.best()));
    // This finds a metric that is misnamed before a pass is spent.
    if (valid && config_.proto.early_stopping().has_metric())
      best.Judged({.valid = meter.Finish(1)});
    Consensus consensus(ranks_, options_.interrupted);
    Checkpointer checkpointer({model, folder_, run_log_, schedule_, run_, trainer, best, consensus,
                               host_, saves, ranks_.leads()});
    if (resumes) {
      checkpointer.CatchUp();
      if (readers != run_.readers() && run_.loop().pass_batches() > 0) RestartPass();
      if (!trainer.Restore(run_.loop())) NotResumable();
    }
    run_.set_readers(readers);
    if (!resumes || Resume(best, trainer)) {
      run_.set_num_passes(model.config.proto.num_passes());
      run_.set_machine(machine_);
      run_.set_stopped(false);
      Progress progress(notes_.out(), line_, Summary(model, train, machine_));
      Evaluation evaluation({valid, test, line_, options_.interrupted,
                             [&](const TrainState& state) { checkpointer.BreakOffAfter(state); }});
      AfterFirstPass notes_of_streams(note_data);
      try {
        RunWithCallbacks(trainer, evaluation,
                         {&best, &consensus, &checkpointer, &progress, &notes_of_streams});
      } catch (...) {
        checkpointer.RescueModel();
        throw;
      }
      if (ranks_.all.count > 1)
        notes_.out() << "a rank's gradients took " << std::llround(trainer.BytesOfStep())
                     << " bytes a step\n";
    }

    if (best.report().pass == 0) return {};
    if (valid) {
      notes_.out() << "pass " << best.report().pass << " was best by validation "
                   << best.Judged(best.report()).name << std::endl;
    }
    if (saves)
      notes_.out() << "kept pass " << best.report().pass << " in " << folder_.model() << std::endl;
    if (ranks_.leads()) Judge(model, best.report(), valid, test, train.TakeSample());
    for (int i = 0; saves && i < run_.verdict_size(); ++i) notes_.Say(run_.verdict(i));
    return best.report();
  }

  // Compares the kept pass with a baseline, on the data that says most about it. A refit with no
  // test data keeps the first fit's verdict.
  void Judge(const Model& model, const PassReport& kept, std::optional<TestSet>& valid,
             std::optional<TestSet>& test, Table sample) {
    const Phase phase("measuring a baseline");
    std::vector<std::string> lines;
    try {
      if (test) {
        lines = CompareWithBaseline(kept.test, *test, "the test data", host_);
      } else if (valid) {
        lines = CompareWithBaseline(kept.valid, *valid, "the validation data", host_);
      } else if (run_.refit_passes() == 0 && sample.num_rows > 0) {
        TestSet seen(model, {std::move(sample)}, Purpose::kReviewing, host_);
        lines = CompareWithBaseline(seen.Measure(), seen, "rows that it trained on", host_);
      } else {
        return;
      }
    } catch (const Error& error) {
      notes_.Note({Cat("the model could not be compared with a baseline. ", error.what())});
    }
    run_.mutable_verdict()->Assign(lines.begin(), lines.end());
  }

  // The best pass's weights are only in its model file, unless the checkpoint is of that pass too.
  void RequireKeptModel() {
    const LoopState& loop = run_.loop();
    const int kept = run_.best().pass();
    const bool can_be_made = loop.pass_batches() == 0 && loop.passes() == kept;
    if (!ranks_.Any(ranks_.leads() && kept > 0 && !can_be_made && !folder_.HasModelOf(run_)))
      return;
    const std::string problem =
        Cat(folder_.model(), ": it is missing or damaged, and was the only copy of pass ", kept,
            ", the best so far. ");
    if (HasEnded(BestPass(config_, ReportOf(run_.best())))) {
      Fail(problem, "Put it back, or train again with --overwrite and no --resume. ",
           folder_.checkpoint(), " has the weights of the last pass, and serves as a model too.");
    }
    notes_.Warn({problem + "The best of the passes to come is kept in its place."});
    run_.clear_best();
  }

  bool HasEnded(const BestPass& best) const {
    const int asked = config_.proto.num_passes(), done = run_.loop().passes();
    return done >= (run_.refit_passes() > 0 ? run_.refit_passes() : asked) ||
           best.IsOutOfPatience(done) || (run_.stopped() && asked <= run_.num_passes());
  }

  // Shared out another way, a stream has another order, and going on would leave some rows out.
  void RestartPass() {
    notes_.Note(
        {"the files are now shared among another number of ranks, so this pass starts again, from "
         "the weights that it had reached."});
    LoopState& loop = *run_.mutable_loop();
    loop.set_batches(loop.batches() - loop.pass_batches());
    loop.set_samples(loop.samples() - loop.pass_samples());
    loop.set_pass_batches(0);
  }

  // False if the checkpoint's fit has nothing left to do.
  bool Resume(const BestPass& best, Trainer& trainer) {
    const LoopState& loop = run_.loop();
    const int asked = config_.proto.num_passes();
    const bool is_early = best.IsOutOfPatience(loop.passes());
    if (HasEnded(best)) {
      notes_.out() << "this " << (run_.refit_passes() > 0 ? "refit" : "run") << " ended after "
                   << Count(loop.passes(), "pass", "passes")
                   << (is_early                  ? ", when its patience ran out"
                       : run_.refit_passes() > 0 ? ""
                                                 : "; a larger --num_passes goes on")
                   << std::endl;
      return false;
    }
    if (asked != run_.num_passes() && run_.refit_passes() == 0 &&
        config_.proto.opt_config().learning_rate_schedule() == "cosine")
      notes_.Note({Cat("the cosine schedule now spans ", asked, " passes, and not ",
                       run_.num_passes(), ".")});
    folder_.RequireWritable();
    LoadOptimizerState(folder_.checkpoint(), trainer.optimizer_states());
    notes_.out() << "resuming at batch " << loop.pass_batches() + 1 << " of pass "
                 << loop.passes() + 1 << std::endl;
    return true;
  }

  // The user's callbacks see each pass once it is tested, and before the `last` judge and save it.
  void RunWithCallbacks(Trainer& trainer, Evaluation& evaluation,
                        std::initializer_list<Callback*> last) {
    Refit refit(run_.refit_passes());
    const std::vector<std::unique_ptr<Callback>> named = MakeCallbacks(config_);
    std::vector<Callback*> callbacks = {&refit, &evaluation};
    for (const auto& callback : named) callbacks.push_back(callback.get());
    callbacks.insert(callbacks.end(), options_.callbacks.begin(), options_.callbacks.end());
    callbacks.insert(callbacks.end(), last);
    trainer.Run(callbacks);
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
