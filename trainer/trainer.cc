#include "trainer/trainer.h"

#include "math/random.h"
#include "model/row_weighing.h"
#include "paddle_mini/base/memory.h"
#include "paddle_mini/distributed/wire.h"
#include "proto/run_state.pb.h"

namespace paddle_mini {
namespace {

// Ranks exchange one workspace's gradients, layer by layer as Backward leaves them.
int MostSlices(const Device& device, const Ranks& ranks) {
  return device.is_host() && ranks.all.count == 1 ? static_cast<const CpuDevice&>(device).threads()
                                                  : 1;
}

// A history counts once for each pair that it predicts, so costs and gradients are those of a pair.
double MeanSampleWeight(const Model& model, const Batches& batches) {
  if (std::ranges::none_of(model.feeds, IsHistory)) return MeanRowWeight(model);
  return MeanRowWeight(model) * static_cast<double>(batches.num_rows()) /
         static_cast<double>(batches.num_samples());
}

}  // namespace

Trainer::Trainer(Model& model, Batches& batches, Ranks& ranks)
    : model_(model),
      batches_(batches),
      ranks_(ranks),
      mean_weight_(MeanSampleWeight(model, batches)),
      slices_(model, batches, MostSlices(model.network.device(), ranks)),
      meter_(slices_.meter()),
      workspace_(slices_.workspace()),
      optimizer_(model.config, model.weights, slices_.workspaces()),
      average_(model, optimizer_.states()),
      divergence_(model.network.device()),
      state_{model.network,          model.weights,          model.config.proto.num_passes(),
             batches_.num_batches(), batches_.num_samples(), ranks.all} {
  RequireBatchRoom(model.network, batches.num_rows() / state_.num_batches / ranks.all.count);
  if (ranks.all.count > 1) {
    exchange_.emplace(workspace_, ranks);
    CopyFromFirstRank(model.network, model.weights, /*only_static=*/false, ranks);
  }
  position_.total_batches = int64_t{state_.num_passes} * state_.num_batches;
  state_.running_cost = [this] {
    return Download(model_.network.device(), objective())[0] /
           (mean_weight_ * static_cast<double>(state_.samples_done));
  };
}

void Trainer::Run(std::span<Callback* const> callbacks) {
  callbacks_ = callbacks;
  Notify(&Callback::OnTrainBegin);
  while (position_.pass < state_.num_passes && !state_.stop) {
    state_.report = {.pass = position_.pass + 1};
    average_.Show(false);
    Notify(&Callback::OnPassBegin);
    RunPass();
    ++position_.pass;
    Notify(&Callback::OnPassEnd);
    state_.samples_done = state_.batch = 0;
    seconds_before_ = 0;
  }
  Notify(&Callback::OnTrainEnd);
}

void Trainer::Snapshot(const std::function<void(const LoopState&)>& save) {
  LoopState loop;
  loop.set_passes(position_.pass);
  loop.set_batches(position_.batch);
  loop.set_samples(position_.samples);
  if (average_.is_shown()) loop.set_holds_average(true);
  if (position_.pass < state_.report.pass) {
    meter_.Collect(ranks_);
    for (const Array<double>* sums : meter_.Sums()) {
      for (const double sum : Download(*sums)) loop.add_pass_sums(sum);
    }
    loop.set_pass_batches(state_.batch);
    loop.set_pass_samples(state_.samples_done);
    loop.set_pass_seconds(seconds_before_ += watch_.seconds());
    RequireFinite(/*check_weights=*/true);
  }
  save(loop);
  watch_ = {};
}

bool Trainer::Restore(const LoopState& loop) {
  if (loop.passes() < 0 || loop.batches() < 0 || loop.pass_batches() < 0 ||
      loop.pass_batches() > state_.num_batches)
    return false;
  position_.pass = loop.passes();
  position_.batch = batches_before_ = loop.batches();
  position_.samples = loop.samples();
  average_.AssumeShown(loop.holds_average());
  state_.batch = loop.pass_batches();
  state_.samples_done = batches_.SamplesBefore(state_.batch);
  seconds_before_ = loop.pass_seconds();
  if (state_.batch == 0) return true;
  std::span rest(loop.pass_sums().data(), loop.pass_sums_size());
  for (Array<double>* sums : meter_.Sums()) {
    if (rest.size() < sums->size()) return false;
    if (ranks_.leads()) sums->Upload(rest.first(sums->size()));
    rest = rest.subspan(sums->size());
  }
  return rest.empty();
}

void Trainer::RunPass() {
  watch_ = {};
  batches_.Shuffle(KeyOf("order", position_.pass));
  while (state_.batch < state_.num_batches && !state_.stop) {
    ++state_.batch;
    Notify(&Callback::OnBatchBegin);
    Step();
    average_.Follow(state_.batch, state_.num_batches, position_.batch);
    // A GPU is not made to wait for this. It stops updating by itself, and is asked at the end.
    if (model_.network.device().is_host()) RequireFinite(/*check_weights=*/false);
    Notify(&Callback::OnBatchEnd);
  }
  // Moving statistics have followed each rank's own rows.
  if (exchange_) CopyFromFirstRank(model_.network, model_.weights, /*only_static=*/true, ranks_);
  average_.Show(true);
  Snapshot([&](const LoopState& loop) { after_last_batch_ = loop; });
  state_.report.train =
      meter_.Finish(mean_weight_ * static_cast<double>(state_.samples_done), ranks_);
  state_.report.train_seconds = seconds_before_ + watch_.seconds();
}

void Trainer::Step() {
  const auto samples = static_cast<int>(batches_.SamplesBefore(state_.batch) - state_.samples_done);
  state_.samples_done += samples;
  position_.samples += samples;
  state_.learning_rate = optimizer_.Prepare(position_, mean_weight_ * samples);
  const int index = state_.batch - 1;
  const uint64_t key = KeyOf("dropout", position_.batch++);
  if (slices_.count() > 1) {
    batches_.Seek(index);
    slices_.Run(batches_, index, key);
    return Update();
  }
  const Batch& batch = batches_.Get(index);
  if (batch.num_samples > 0) workspace_.Load(batch.feed, key);
  if (exchange_) return StepWithOthers(batch.num_samples > 0);
  model_.network.device().RunStep(this, workspace_.shapes(), [this] {
    workspace_.Forward();
    meter_.Add(workspace_);
    workspace_.Backward();
    Update();
    workspace_.ClearParameterGradients();
  });
}

void Trainer::StepWithOthers(bool has_samples) {
  if (has_samples) {
    workspace_.Forward();
    meter_.Add(workspace_);
  }
  exchange_->Begin(meter_.objective().data);
  if (has_samples) workspace_.Backward([this](int node) { exchange_->AfterNode(node); });
  exchange_->Finish();
  Update();
  workspace_.ClearParameterGradients();
}

void Trainer::Update() {
  divergence_.Count(objective().data);
  optimizer_.Update(objective().data);
}

double Trainer::BytesOfStep() const {
  return static_cast<double>(exchange_ ? exchange_->bytes_offered() : 0) /
         static_cast<double>(std::max<int64_t>(position_.batch - batches_before_, 1));
}

uint64_t Trainer::KeyOf(std::string_view purpose, int64_t index) const {
  return SubKey(SubKey(model_.config.proto.seed(), purpose), index);
}

// The weights are still those that the failed batch met, so running it again shows where it failed.
void Trainer::RequireFinite(bool check_weights) {
  const int64_t finite = batches_before_ + divergence_.FiniteBatches();
  int batch = state_.batch;
  std::string cause;
  if (finite < position_.batch) {
    batch -= static_cast<int>(position_.batch - finite) - 1;
    if (const Batch& failed = batches_.Get(batch - 1); failed.num_samples > 0) {
      workspace_.Load(failed.feed, KeyOf("dropout", finite));
      workspace_.Forward();
      cause = divergence_.FirstNonFiniteLayer(workspace_);
    }
    for (const std::string& other : GatherValues(ranks_, cause)) {
      if (cause.empty()) cause = other;
    }
    if (cause.empty()) cause = "the cost is not finite";
  } else if (check_weights) {
    cause = divergence_.FirstNonFiniteWeight(model_.network, model_.weights);
  }
  if (cause.empty()) return;
  Fail("training diverged in pass ", state_.report.pass, ", batch ", batch, ": ", cause,
       ". Try a lower learning_rate, gradient_clipping_norm, or scaling the features.");
}

void Trainer::Notify(void (Callback::*event)(TrainState&)) {
  for (Callback* callback : callbacks_) (callback->*event)(state_);
}

}  // namespace paddle_mini
