#include "trainer/run/train.h"

#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "data/io/split.h"
#include "model/embeddings.h"
#include "model/fine_tuning.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/run/callbacks/checkpointer.h"
#include "trainer/run/callbacks/evaluation.h"
#include "trainer/run/callbacks/progress.h"
#include "trainer/run/run_state.h"
#include "trainer/run/training_checks.h"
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
        log_(options.log && ranks_.leads() ? *options.log : nowhere_),
        machine_(MachineOf(device, host, ranks_)),
        graph_(CheckTrainingConfig(config)),
        folder_(config, ranks_.leads()),
        run_log_(folder_, run_),
        schedule_(options.clock) {}

  PassReport Train() {
    if (options_.resume && ranks_.Any(Exists(folder_.checkpoint()))) {
      try {
        OpenCheckpoint();
        return FitAll();
      } catch (const ChangedRun&) {
        if (!options_.overwrite) throw;
      }
      Note({folder_.checkpoint() + " is of another run, so this one starts afresh."});
      resumed_.reset();
      run_.Clear();
    }
    RequireFreeFolder();
    // An earlier run's files stay together until this one has a checkpoint to replace them with.
    if (Exists(folder_.checkpoint()) || Exists(folder_.model())) run_log_.HoldBack();
    RecordSettings(config_, run_);
    return config_.proto.num_passes() == 0 ? SaveUntrained() : FitAll();
  }

 private:
  const DataConfig& files() const { return config_.proto.data_config(); }

  void Note(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (noted_.insert(note).second) log_ << "note: " << note << '\n';
    }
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
      Note({Cat("this run began on ", run_.machine(),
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

  std::optional<Table> InMemory(const std::string& name) const {
    return options_.read ? options_.read(name) : std::nullopt;
  }

  // A resumed run reads the data as it did before: held or streamed, whatever memory there is now,
  // and with the columns that it found.
  Source ReadTrainingData() {
    if (std::optional<Table> table = InMemory(files().train_data())) return {std::move(*table)};
    if (!resumed_) return OpenTrainingData(config_, graph_, host_, ranks_);
    return OpenSource(resumed_->config, graph_.takes_sequences(), files().train_data(),
                      run_.shuffle_buffer() > 0 ? Hold::kNever : Hold::kAlways, host_, ranks_);
  }

  // Empty if there is no `name`, which a resumed run has to notice too.
  Source ReadTestData(const std::string& field, const Model& model, const std::string& name) {
    Source source;
    if (std::optional<Table> table = InMemory(name)) {
      source.table = std::move(*table);
      source.GroupBy(model.schema.QueryColumnOf(source.table));
    } else if (!name.empty()) {
      source = OpenTestData(model, name, host_, ranks_);
    }
    Record(field, source);
    return source;
  }

  void Record(const std::string& field, Source& source) {
    const uint64_t hash = source.Hash(field == "train_data", host_);
    // Before format version 3 arrays were hashed as text, so those cannot be compared.
    if (began_untyped_ && InMemory(source.table.path)) run_.mutable_data()->erase(field);
    RecordData(field, source.table.path, hash, run_);
    if (ranks_.Any(GatherValues(ranks_, hash)[0] != hash))
      Fail(source.table.path, ": the ranks read different rows from it. Give all the same file.");
  }

  // Reads the training data, and finds what its columns are.
  Source Prepare() {
    const std::string& start = config_.proto.init_model_path();
    if (!resumed_ && !start.empty() && IsModelFile(start)) earlier_ = LoadModel(start, host_);
    const std::optional<Model>& before = resumed_ ? resumed_ : earlier_;
    began_untyped_ = resumed_ && resumed_->schema.untyped();
    Source all = ReadTrainingData();
    // Held rows are hashed before they are converted. A stream is hashed as it is read for more.
    if (!all.stream) Record("train_data", all);
    blueprint_.emplace(DrawBlueprint(config_, all, before ? &before->schema : nullptr, host_));
    Source users{blueprint_->sides.users()}, items{blueprint_->sides.items()};
    Record("user_data", users);
    Record("item_data", items);
    return all;
  }

  PassReport FitAll() {
    Source all = Prepare();
    if (!files().valid_data().empty() || files().valid_share() == 0)
      return Fit(std::move(all), {}, /*saves=*/true);

    if (run_.refit_passes() == 0) {
      HeldOut parts = HoldOut(files(), blueprint_->reading.schema, all, config_.proto.seed());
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

  // With its starting weights. It reads `valid`, unless that was held out of `train`.
  Model NewModel(Source& train, Source& valid) {
    Model model = FitModel(*blueprint_, train, device_, host_);
    for (const std::string& warning : model.network.warnings())
      log_ << "warning: " << warning << '\n';
    const std::string& start = config_.proto.init_model_path();
    std::optional<Model> earlier = std::exchange(earlier_, std::nullopt);
    if (config_.proto.num_passes() > 0) RequireTrainingMemory(config_, model.network);
    if (!start.empty() && IsModelFile(start)) {
      if (!earlier) earlier = LoadModel(start, host_);
      Note(StartFrom(*earlier, model));
    } else {
      model.weights = InitialWeights(device_, model.network.parameters(), config_.proto.seed());
      Note(start.empty() ? ImportTables(model) : ReadLegacyWeights(start, model));
    }
    if (!std::exchange(showed_schema_, true)) log_ << model.schema.Describe(model.feeds);
    Note(blueprint_->reading.notes.Lines());
    ReadValidation(model, valid);
    if (!valid.empty() && model.interactions) model.interactions->AddHeldOut(valid.table);
    if (earlier) AddEarlierPairs(*earlier, model);
    return model;
  }

  void ReadValidation(const Model& model, Source& valid) {
    Source given = ReadTestData("valid_data", model, files().valid_data());
    if (!given.empty()) valid = std::move(given);
  }

  PassReport SaveUntrained() {
    Source train = Prepare(), valid;
    const Model model = NewModel(train, valid);
    if (!ranks_.leads()) return {};
    SaveModel(model, folder_.model());
    std::error_code ignored;
    std::filesystem::remove(folder_.checkpoint(), ignored);
    std::filesystem::remove(folder_.staged_model(), ignored);
    run_log_.Remove();
    log_ << "saved the starting weights in " << folder_.model() << std::endl;
    return {};
  }

  PassReport Fit(Source rows, Source held_out, bool saves) {
    const bool resumes = resumed_.has_value();
    Model model = resumes ? *std::exchange(resumed_, std::nullopt) : NewModel(rows, held_out);
    if (rows.stream) Record("train_data", rows);
    const int readers = rows.stream ? rows.stream->readers().all.count : 1;
    if (resumes) ReadValidation(model, held_out);
    RequireTrainingMemory(config_, model.network);

    Tester tester(model.network, model.weights, host_, ranks_);
    TrainingSet train(model, std::move(rows), tester.targets(),
                      run_.has_shuffle_buffer() ? run_.shuffle_buffer() : files().shuffle_buffer(),
                      host_, ranks_);
    run_.set_shuffle_buffer(train.buffer());
    std::optional<TestSet> valid, test;
    if (!held_out.empty())
      valid.emplace(model, tester, std::move(held_out), Purpose::kValidation, host_);
    if (Source given = ReadTestData("test_data", model, files().test_data()); !given.empty())
      test.emplace(model, tester, std::move(given), Purpose::kTesting, host_);
    const auto note_data = [&] {
      Note(train.GatherNotes().Lines());
      if (valid) Note(valid->notes().Lines());
      if (test) Note(test->notes().Lines());
    };
    note_data();

    Trainer trainer(model, train.batches(), ranks_);
    BestPass best(config_, ReportOf(run_.best()));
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
      Progress progress(log_, options_.terminal_columns, Summary(model, train, machine_));
      Evaluation evaluation(valid, test);
      AfterFirstPass notes_of_streams(note_data);
      try {
        RunWithCallbacks(trainer, evaluation,
                         {&best, &consensus, &checkpointer, &progress, &notes_of_streams});
      } catch (...) {
        checkpointer.RescueModel();
        throw;
      }
      if (ranks_.all.count > 1)
        log_ << "a rank's gradients took " << std::llround(trainer.BytesOfStep())
             << " bytes a step\n";
    }

    if (best.report().pass == 0) return {};
    if (valid) {
      log_ << "pass " << best.report().pass << " was best by validation "
           << best.Judged(best.report()).name << std::endl;
    }
    if (saves) log_ << "kept pass " << best.report().pass << " in " << folder_.model() << std::endl;
    return best.report();
  }

  // Shared out another way, a stream has another order, and going on would leave some rows out.
  void RestartPass() {
    Note(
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
    const int passes = run_.refit_passes() > 0 ? run_.refit_passes() : asked;
    const bool is_early = best.IsOutOfPatience(loop.passes());
    if (loop.passes() >= passes || is_early || (run_.stopped() && asked <= run_.num_passes())) {
      log_ << "this " << (run_.refit_passes() > 0 ? "refit" : "run") << " ended after "
           << Count(loop.passes(), "pass", "passes")
           << (is_early                  ? ", when its patience ran out"
               : run_.refit_passes() > 0 ? ""
                                         : "; a larger --num_passes goes on")
           << std::endl;
      return false;
    }
    if (asked != run_.num_passes() && run_.refit_passes() == 0 &&
        config_.proto.opt_config().learning_rate_schedule() == "cosine")
      Note({Cat("the cosine schedule now spans ", asked, " passes, and not ", run_.num_passes(),
                ".")});
    LoadOptimizerState(folder_.checkpoint(), trainer.optimizer_states());
    log_ << "resuming at batch " << loop.pass_batches() + 1 << " of pass " << loop.passes() + 1
         << std::endl;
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
  std::ostream nowhere_{nullptr};
  std::ostream& log_;
  const std::string machine_;
  const Graph graph_;
  const RunFolder folder_;
  RunState run_;
  RunLog run_log_;
  SaveSchedule schedule_;
  std::optional<Model> resumed_;  // The checkpoint's, until a fit takes it.
  std::optional<Model> earlier_;  // The one to fine-tune, until a fit takes it.
  std::optional<Blueprint> blueprint_;
  bool began_untyped_ = false;
  bool showed_schema_ = false;
  std::set<std::string> noted_;
};

}  // namespace

PassReport Train(const Config& config, Device& device, CpuDevice& host,
                 const TrainOptions& options) {
  return Run(config, device, host, options).Train();
}

}  // namespace paddle_mini
