#include "trainer/run/training_checks.h"

#include "data/data_checks.h"
#include "model/prediction.h"
#include "paddle_mini/config/legacy_limits.h"
#include "trainer/eval/evaluator_choice.h"
#include "trainer/optim/optimizer.h"

namespace paddle_mini {

Graph CheckTrainingConfig(const Config& config) {
  Graph graph(config);
  if (const std::string problem = DataProviderProblem(config); !problem.empty()) Fail(problem);
  const TrainerConfig& proto = config.proto;
  const bool trains = proto.num_passes() != 0 || proto.init_model_path().empty();
  if (trains && graph.objective_nodes().empty()) {
    Fail(config.source.At("model_config"),
         "the model has no cost to train on. Add one; `paddle_mini layers` lists them.");
  }
  ChooseEvaluators(graph);
  if (proto.has_prediction_layer() || graph.config().has_prediction_layer())
    PredictionNode(config, graph);
  if (trains) CheckOptimizerConfig(config);
  CheckDataConfig(config, graph);
  MakeCallbacks(config);
  if (trains && proto.num_passes() < 1)
    Fail(config.source.At("num_passes"), "num_passes is ", proto.num_passes(),
         ", but needs to be 1 or more; or 0, to save the weights of --init_model_path as a model.");
  if (proto.early_stopping().patience() < 0)
    Fail(config.source.At("early_stopping.patience"), "patience needs to be 0 or more.");
  if (proto.checkpoint_batches() < 0)
    Fail(config.source.At("checkpoint_batches"), "checkpoint_batches needs to be 0 or more.");
  if (proto.start_pass() != 0) {
    Fail(config.source.At("start_pass"),
         "start_pass is not supported. Give that pass's folder to "
         "--init_model_path, or go on from a checkpoint with --resume.");
  }
  if (proto.data_config().train_data().empty()) {
    Fail(config.source.At("data_config"),
         "there is no training data. Give --train_data, or set train_data in data_config.");
  }
  return graph;
}

std::vector<std::unique_ptr<Callback>> MakeCallbacks(const Config& config) {
  std::vector<std::unique_ptr<Callback>> callbacks;
  for (const CallbackConfig& named : config.proto.callbacks()) {
    const std::string where = config.source.At(Cat("callbacks[", callbacks.size(), "]"));
    const CallbackSpec& spec =
        Registry<CallbackSpec>::Find(named.type(), where + "unknown callback type");
    const auto blame = [&](auto& /*field*/) { return Cat(where, "callback ", spec.type, ": "); };
    callbacks.push_back(spec.make(Options(spec.options, named, blame)));
  }
  return callbacks;
}

}  // namespace paddle_mini
