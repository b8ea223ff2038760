#include "trainer/run/training_checks.h"

#include <algorithm>

#include "data/data_checks.h"
#include "model/prediction.h"
#include "paddle_mini/config/legacy_limits.h"
#include "trainer/eval/evaluator_choice.h"
#include "trainer/optim/optimizer.h"

namespace paddle_mini {

namespace {

// The data layer of a cost's labels, if it is one that never varied.
const DataSlot* ConstantLabelOf(const Model& model, int cost) {
  const Graph& graph = model.network.graph();
  std::vector<int> labels;
  int compared = 0;
  for (const Graph::Input& input : graph.node(cost).inputs) {
    if (IsLabel(input.spec->kind)) labels.push_back(input.node);
    compared += IsModelInput(input.spec->kind) && !input.spec->has_parameter ? 1 : 0;
  }
  const std::vector<bool> upstream = graph.Upstream(labels);
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const DataSlot& slot = model.network.data()[i];
    // Pairs may well all have their better one first.
    if (upstream[slot.node] && model.feeds[i].is_constant() &&
        (compared < 2 || slot.kind == InputKind::kRelevance))
      return &slot;
  }
  return nullptr;
}

void RequireNegatives(const Interactions& known, const std::string& path) {
  const Rows liked = known.pairs.ByUser(known.users.size(), known.items.size(), known.num_trained);
  const int64_t chosen =
      std::ranges::count_if(known.Popularity(), [](int64_t count) { return count > 0; });
  for (int user = 0; user < liked.count; ++user) {
    const int own = liked.row_starts[user + 1] - liked.row_starts[user];
    if (own > 0 && own < chosen) return;
  }
  Fail(path,
       ": every user has interacted with every item, so there is nothing to learn. Give only the "
       "pairs that users liked, and check user_column and item_column.");
}

std::vector<std::string> IgnoredRatings(const Model& model) {
  const DataConfig& data = model.config.proto.data_config();
  for (const ColumnSchema& column : model.schema.stored().columns()) {
    if (!SameName(column.name(), data.rating_column()) || data.has_min_rating() ||
        column.role() != ColumnSchema::UNUSED ||
        std::ranges::count(data.ignore_columns(), column.name()) > 0)
      continue;
    return {Cat(data.train_data(), ": the column ", Quote(column.name()),
                " is not used, so a low rating counts as a positive interaction too. Give "
                "--min_rating to keep the high ones, or --weight_column to weight them.")};
  }
  return {};
}

// Under in_batch_softmax every row is a right answer, whatever a column of judgements says.
std::vector<std::string> IgnoredJudgements(const Model& model) {
  const Graph& graph = model.network.graph();
  if (model.interactions) return IgnoredRatings(model);
  const auto takes_pairs = [&](int cost) {
    return graph.node(cost).spec->type == "in_batch_softmax";
  };
  if (!std::ranges::all_of(graph.objective_nodes(), takes_pairs)) return {};
  for (const ColumnSchema& column : model.schema.stored().columns()) {
    const std::string& name = column.name();
    const auto reads_it = [&](const FittedFeed& feed) {
      return std::ranges::count(feed.column(), name) > 0;
    };
    if ((SameName(name, "label") || SameName(name, "score") || SameName(name, "relevance")) &&
        std::ranges::none_of(model.feeds, reads_it) && column.role() != ColumnSchema::WEIGHT) {
      return {
          Cat(model.config.proto.data_config().train_data(), ": the column ", Quote(name),
              " is not used, and every row is taken as a match. Remove the rows that are not, or "
              "use a config that reads scores, such as similarity_encoder.pbtxt.")};
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> RequireSomethingToLearn(const Model& model, int64_t samples) {
  constexpr int64_t kEnoughToJudge = 10;
  const std::string& path = model.config.proto.data_config().train_data();
  if (model.interactions) RequireNegatives(*model.interactions, path);
  const std::vector<int>& costs = model.network.graph().objective_nodes();
  std::vector<std::string> problems;
  bool has_no_gradient = true;
  for (const int cost : costs) {
    const DataSlot* slot = ConstantLabelOf(model, cost);
    if (slot == nullptr) continue;
    const bool ranks = slot->kind == InputKind::kRelevance;
    has_no_gradient &= ranks;
    const std::string column = Quote(model.feeds[slot - model.network.data().data()].column(0));
    problems.push_back(
        Cat(path,
            ranks ? ": no query has two rows that differ in " : ": no two training rows differ in ",
            column, ", so ", model.network.graph().Describe(cost),
            " has nothing to learn. Check that it is the right column",
            ranks ? ", and that the rows of a query share its id." : "."));
  }
  // A few rows may be a trial, and a model that is fine-tuned has seen other labels.
  const bool may_be_meant =
      samples < kEnoughToJudge || !model.config.proto.init_model_path().empty();
  if (problems.size() == costs.size() && (has_no_gradient || !may_be_meant)) Fail(problems[0]);
  return problems.empty() ? IgnoredJudgements(model) : problems;
}

Graph CheckTrainingConfig(const Config& config) {
  Graph graph(config);
  if (const std::string problem = DataProviderProblem(config); !problem.empty()) Fail(problem);
  const TrainerConfig& proto = config.proto;
  const bool trains =
      proto.num_passes() != 0 || (proto.init_model_path().empty() && proto.pretrained().empty());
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
         ", but needs to be 1 or more; or 0, to save the weights of --init_model_path or "
         "--pretrained as a model.");
  if (proto.early_stopping().patience() < 0)
    Fail(config.source.At("early_stopping.patience"), "patience needs to be 0 or more.");
  if (proto.checkpoint_batches() < 0)
    Fail(config.source.At("checkpoint_batches"), "checkpoint_batches needs to be 0 or more.");
  if (proto.start_pass() != 0) {
    Fail(config.source.At("start_pass"),
         "start_pass is not supported. Give that pass's folder to --init_model_path, or continue "
         "from a checkpoint with --resume.");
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
