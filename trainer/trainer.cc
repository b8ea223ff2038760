#include "trainer/trainer.h"

#include "math/random.h"
#include "paddle_mini/memory.h"
#include "proto/run_state.pb.h"

namespace paddle_mini {

Trainer::Trainer(Model& model, const Dataset& data, CpuDevice& host)
    : model_(model),
      batches_(data, model.network.graph().takes_sequences(),
               model.config.proto.opt_config().batch_size(), host),
      meter_(model.network, /*training=*/true),
      workspace_(model.network, model.weights,
                 {.targets = meter_.targets(),
                  .gradients = Plan::Gradients::kParameters,
                  .dropout = true,
                  .statistics = &model.weights}),
      optimizer_(model.config, model.weights, workspace_),
      divergence_(model.network.device()),
      state_{model, model.config.proto.num_passes(), batches_.num_batches(),
             batches_.num_samples()} {
  RequireBatchRoom(model.network, data.num_rows / state_.num_batches);
  position_.total_batches = int64_t{state_.num_passes} * state_.num_batches;
  state_.running_cost = [this] {
    return Download(model_.network.device(), meter_.objective())[0] / state_.samples_done;
  };
}

void Trainer::Run(std::span<Callback* const> callbacks) {
  callbacks_ = callbacks;
  Notify(&Callback::OnTrainBegin);
  while (position_.pass < state_.num_passes && !state_.stop) {
    state_.report = {.pass = position_.pass + 1};
    Notify(&Callback::OnPassBegin);
    RunPass();
    ++position_.pass;
    Notify(&Callback::OnPassEnd);
    seconds_before_ = state_.batch = state_.samples_done = 0;
  }
  Notify(&Callback::OnTrainEnd);
}

void Trainer::Snapshot(const std::function<void(const LoopState&)>& save) {
  LoopState loop;
  loop.set_passes(position_.pass);
  loop.set_batches(position_.batch);
  loop.set_samples(position_.samples);
  if (position_.pass < state_.report.pass) {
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
  state_.batch = loop.pass_batches();
  state_.samples_done = loop.pass_samples();
  seconds_before_ = loop.pass_seconds();
  if (state_.batch == 0) return true;
  std::span rest(loop.pass_sums().data(), loop.pass_sums_size());
  for (Array<double>* sums : meter_.Sums()) {
    if (rest.size() < sums->size()) return false;
    sums->Upload(rest.first(sums->size()));
    rest = rest.subspan(sums->size());
  }
  return rest.empty();
}

void Trainer::RunPass() {
  watch_ = {};
  batches_.Shuffle(KeyOf("order", position_.pass));
  while (state_.batch < state_.num_batches && !state_.stop) {
    const Batch& batch = batches_.Get(state_.batch++);
    Notify(&Callback::OnBatchBegin);
    Step(batch);
    // A GPU is not made to wait for this. It stops updating by itself, and is asked at the end.
    if (model_.network.device().is_host()) RequireFinite(/*check_weights=*/false);
    Notify(&Callback::OnBatchEnd);
  }
  state_.report.train = meter_.Finish(state_.samples_done);
  state_.report.train_seconds = seconds_before_ + watch_.seconds();
  RequireFinite(/*check_weights=*/true);
}

void Trainer::Step(const Batch& batch) {
  state_.samples_done += batch.num_samples;
  position_.samples += batch.num_samples;
  workspace_.Load(batch.feed, KeyOf("dropout", position_.batch));
  state_.learning_rate = optimizer_.Prepare(position_, batch.num_samples);
  model_.network.device().RunStep(this, workspace_.shapes(), [this] {
    workspace_.Forward();
    meter_.Add(workspace_);
    divergence_.Count(meter_.objective().data);
    workspace_.Backward();
    optimizer_.Update(meter_.objective().data);
    workspace_.ClearParameterGradients();
  });
  ++position_.batch;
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
    workspace_.Load(batches_.Get(batch - 1).feed, KeyOf("dropout", finite));
    workspace_.Forward();
    cause = divergence_.FirstNonFiniteLayer(workspace_);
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
