#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/pretrained/text_encoder.h"
#include "trainer/eval/baseline.h"

namespace paddle_mini {
namespace {

void ReplaceMetrics(Model& model) {
  ModelConfig& config = *model.config.proto.mutable_model_config() = model.network.Resolved();
  config.clear_evaluators();
  for (const std::string_view name : Split(FLAGS_metrics, ',')) {
    model.config.source.Set(Cat("model_config.evaluators[", config.evaluators_size(), "]"),
                            "--metrics");
    config.add_evaluators()->set_type(std::string(Trim(name)));
  }
  model.network = Network(Graph(model.config), ShapesOf(model.feeds), model.network.device());
  if (!model.interactions) return;
  for (const EvaluatorChoice& choice : ChooseEvaluators(model.network.graph())) {
    if (!choice.spec->judges_rankings)
      Fail(choice.where, "it does not judge a recommender's lists. Try recall@20 or ndcg@10.");
  }
}

}  // namespace

int TestVerb(const Arguments& arguments) {
  if (IsGiven("qrels") || IsGiven("corpus") || IsGiven("index")) return TestSearch(arguments);
  const std::string data_path = Required("test_data");
  const VerbProgress progress(/*prints_meanwhile=*/false);
  OpenedModel opened(arguments, data_path);
  if (!FLAGS_metrics.empty()) ReplaceMetrics(opened.model);
  const Model& model = opened.model;
  if (model.network.graph().objective_nodes().empty() &&
      !BertInputsOf(model.network.graph()).empty()) {
    Fail(FLAGS_model,
         ": it was imported, so it has no cost to test. Give --corpus and --qrels to judge a "
         "search. For other jobs, `train` a config with --pretrained and --num_passes=0.");
  }
  CpuDevice& host = opened.devices.host();
  TestSet data(model, OpenTestData(model, data_path, host), Purpose::kTesting, host);
  const Phase phase("testing");
  const Metrics metrics = data.Measure();
  PrintNotes(data.notes().Lines());
  if (model.interactions)
    PrintNotes({"recommending the most popular items gives " + ToText(MeasurePopularity(data))});
  std::cout << ToJson(metrics) << '\n';
  return 0;
}

}  // namespace paddle_mini
