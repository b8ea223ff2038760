#include "trainer/trainer.h"

#include "math/random.h"
#include "trainer/stopwatch.h"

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
  position_.total_batches = int64_t{state_.num_passes} * state_.num_batches;
  state_.running_cost = [this] {
    return Download(model_.network.device(), meter_.objective())[0] / state_.samples_done;
  };
}

void Trainer::Run(std::span<Callback* const> callbacks) {
  callbacks_ = callbacks;
  Notify(&Callback::OnTrainBegin);
  for (; position_.pass < state_.num_passes && !state_.stop; ++position_.pass) {
    state_.report = {.pass = position_.pass + 1};
    state_.batch = state_.samples_done = 0;
    Notify(&Callback::OnPassBegin);
    RunPass();
    Notify(&Callback::OnPassEnd);
  }
  Notify(&Callback::OnTrainEnd);
}

void Trainer::RunPass() {
  const Stopwatch watch;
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
  state_.report.train_seconds = watch.seconds();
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
  const int64_t finite = divergence_.FiniteBatches();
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
