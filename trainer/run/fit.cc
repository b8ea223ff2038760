#include "trainer/run/fit.h"

#include <utility>

#include "model/model_file.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/run/callbacks/checkpointer.h"
#include "trainer/run/callbacks/evaluation.h"
#include "trainer/run/callbacks/progress.h"
#include "trainer/run/resuming.h"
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
  const std::string batch =
      std::ranges::any_of(model.feeds, IsHistory) ? Count(opt.batch_size(), "history", "histories")
      : !model.network.graph().takes_sequences()  ? Count(opt.batch_size(), "row")
      : is_ranking                                ? Count(opt.batch_size(), "query", "queries")
                                                  : Count(opt.batch_size(), "sequence");
  return Cat(
      "training ", Count(weights, "weight"), " on ", Count(data.num_rows(), "row"), " with ",
      opt.learning_method(), ", on ", machine, "; gradients are the ",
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

class AfterFirstPass final : public Callback {
 public:
  explicit AfterFirstPass(std::function<void()> action) : action_(std::move(action)) {}

  void OnPassEnd(TrainState& /*state*/) override {
    if (action_) std::exchange(action_, nullptr)();
  }

 private:
  std::function<void()> action_;
};

class Fit {
 public:
  Fit(const RunParts& parts, FitPlan plan)
      : parts_(parts),
        resumes_(plan.resumed.has_value()),
        saves_(plan.saves_model),
        model_(resumes_ ? std::move(plan.resumed.value())
                        : parts.data.NewModel(plan.rows, plan.held_out)),
        readers_(plan.rows.stream ? plan.rows.stream->readers().all.count : 1) {
    if (plan.rows.stream) parts.data.Record("train_data", plan.rows);
    if (resumes_) parts.data.ReadValidation(model_, plan.held_out);
    RequireTrainingMemory(config_, model_.network);
    EncodeData(std::move(plan.rows), std::move(plan.held_out));
  }

  PassReport Run() {
    if (!resumes_) notes_.Warn(RequireSomethingToLearn(model_, train_->batches().num_samples()));
    if (resumes_ && saves_) RequireKeptModel();
    BestPass best(config_, ReportOf(run_.best()));
    // This finds a metric that is misnamed before a pass is spent.
    if (valid_ && config_.proto.early_stopping().has_metric())
      best.Judged({.valid = Meter(model_.network, /*training=*/false).Finish(1)});
    TrainPasses(best);
    PassReport kept = best.report();
    if (kept.pass == 0) return {};
    if (valid_)
      notes_.out() << "pass " << kept.pass << " was best by validation " << best.Judged(kept).name
                   << std::endl;
    if (saves_) notes_.out() << "kept pass " << kept.pass << " in " << folder_.model() << std::endl;
    if (ranks_.leads() && saves_ && !whole_test_.empty()) TestAllUsers(kept);
    if (ranks_.leads()) Judge(kept);
    for (int i = 0; saves_ && i < run_.verdict_size(); ++i) notes_.Say(run_.verdict(i));
    return kept;
  }

 private:
  void EncodeData(Source rows, Source held_out) {
    const DataConfig& files = config_.proto.data_config();
    const bool keeps_sample =
        held_out.empty() && files.test_data().empty() && run_.refit_passes() == 0;
    train_ = std::make_unique<TrainingSet>(
        model_, std::move(rows), Meter(model_.network, /*training=*/false).targets(),
        run_.has_shuffle_buffer() ? run_.shuffle_buffer() : files.shuffle_buffer(), keeps_sample,
        host_, ranks_);
    run_.set_shuffle_buffer(train_->buffer());
    if (!held_out.empty())
      valid_.emplace(model_, std::move(held_out), Purpose::kValidation, host_, ranks_);
    if (Source given = parts_.data.ReadTestData(model_); !given.empty()) {
      if (model_.interactions) whole_test_ = given;
      test_.emplace(model_, std::move(given), Purpose::kMonitoring, host_, ranks_);
      if (!test_->has_some_users()) whole_test_ = {};
    }
    NoteData();
  }

  void NoteData() {
    notes_.Note(train_->GatherNotes().Lines());
    if (valid_) notes_.Note(valid_->notes().Lines());
    if (test_) notes_.Note(test_->notes().Lines());
  }

  void TrainPasses(BestPass& best) {
    Trainer trainer(model_, train_->batches(), ranks_);
    Consensus consensus(ranks_, options_.interrupted);
    Checkpointer checkpointer({model_, folder_, parts_.log, parts_.schedule, run_, trainer, best,
                               consensus, host_, saves_, ranks_.leads()});
    if (resumes_) {
      checkpointer.CatchUp();
      if (readers_ != run_.readers() && run_.loop().pass_batches() > 0) RestartPass();
      if (!trainer.Restore(run_.loop())) RejectCheckpoint(folder_);
    }
    run_.set_readers(readers_);
    if (resumes_ && !Resume(best, trainer)) return;
    run_.set_num_passes(model_.config.proto.num_passes());
    run_.set_machine(parts_.machine);
    run_.set_stopped(false);
    Progress progress(notes_.out(), parts_.line, Summary(model_, *train_, parts_.machine));
    Evaluation evaluation({valid_, test_, parts_.line, options_.interrupted,
                           [&](const TrainState& state) { checkpointer.BreakOffAfter(state); }});
    AfterFirstPass notes_of_streams([this] { NoteData(); });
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

  void TestAllUsers(PassReport& kept) {
    const Phase phase("testing all the users");
    test_.reset();
    model_.weights.clear();  // Two copies might not fit.
    model_.weights = LoadModel(folder_.model(), model_.network.device()).weights;
    kept.test = test_.emplace(model_, std::move(whole_test_), Purpose::kTesting, host_).Measure();
    notes_.out() << "on all the users, test: " << ToText(kept.test) << std::endl;
  }

  // Compares the kept pass with a baseline, on the data that says most about it. A refit with no
  // test data keeps the first fit's verdict.
  void Judge(const PassReport& kept) {
    Table sample = train_->TakeSample();
    const LabelSummaries labels = train_->labels();
    train_.reset();
    const Phase phase("measuring a baseline");
    std::vector<std::string> lines;
    try {
      if (test_) lines = CompareWithBaseline(kept.test, labels, *test_, "the test data", host_);
      if (lines.empty() && valid_)
        lines = CompareWithBaseline(kept.valid, labels, *valid_, "the validation data", host_);
      if (sample.num_rows > 0) {
        TestSet seen(model_, {std::move(sample)}, Purpose::kReviewing, host_);
        lines = CompareWithBaseline(seen.Measure(), labels, seen, "rows that it trained on", host_);
      }
    } catch (const Error& error) {
      notes_.Note({Cat("the model could not be compared with a baseline. ", error.what())});
    }
    if (lines.empty() && run_.refit_passes() > 0) return;
    const Metrics& metrics = valid_ ? kept.valid : kept.test;
    if (lines.empty() && metrics.size() > 1 && std::isnan(metrics[1].value)) {
      lines.push_back(Cat("warning: ", metrics[1].name, " is undefined on the ",
                          valid_ ? "validation" : "test",
                          " data, so nothing shows whether the model is any good. Check that this "
                          "data has labels that vary, and that the model can score its rows."));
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
           folder_.checkpoint(),
           " has the weights of the last pass, and can be used as a model too.");
    }
    notes_.Warn({problem + "The best of the remaining passes is kept instead."});
    run_.clear_best();
  }

  bool HasEnded(const BestPass& best) const {
    const int asked = config_.proto.num_passes(), done = run_.loop().passes();
    return done >= (run_.refit_passes() > 0 ? run_.refit_passes() : asked) ||
           best.IsOutOfPatience(done) || (run_.stopped() && asked <= run_.num_passes());
  }

  // Shared out another way, a stream has another order, and resuming would skip some rows.
  void RestartPass() {
    notes_.Note(
        {"the files are now shared among a different number of ranks, so this pass starts again, "
         "from the weights that it had reached."});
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
                   << (is_early                  ? ", when early stopping ran out of patience"
                       : run_.refit_passes() > 0 ? ""
                                                 : "; use a larger --num_passes to continue")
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

  const RunParts& parts_;
  const Config& config_ = parts_.config;
  const TrainOptions& options_ = parts_.options;
  Ranks& ranks_ = *options_.ranks;
  CpuDevice& host_ = parts_.host;
  const RunFolder& folder_ = parts_.folder;
  RunState& run_ = parts_.run;
  RunNotes& notes_ = parts_.notes;
  const bool resumes_;
  const bool saves_;
  Model model_;
  const int readers_;  // The ranks among which a stream's files are shared.
  std::unique_ptr<TrainingSet> train_;
  std::optional<TestSet> valid_;
  std::optional<TestSet> test_;
  Source whole_test_;  // Its rows, if it took only some of a recommender's users.
};

}  // namespace

PassReport RunFit(const RunParts& parts, FitPlan plan) {
  Fit fit(parts, std::move(plan));
  return fit.Run();
}

}  // namespace paddle_mini
