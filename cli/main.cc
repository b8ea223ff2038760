#include <glog/logging.h>

#include <algorithm>
#include <iostream>

#include "api/include/paddle_mini/predictor.h"
#include "cli/setup.h"
#include "cli/verbs.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {
namespace {

struct Verb {
  std::string name;
  int (*run)(const Arguments&);
  std::string usage;
  std::string summary;
  std::string details;
  std::vector<std::string> flags;
  size_t most_words = 0;

  std::vector<std::string> AllFlags() const {
    std::vector<std::string> all = flags;
    if (std::ranges::count(flags, "train_data") > 0) {
      all.emplace_back("pretrained");
      all.insert(all.end(), std::begin(kRoleFlags), std::end(kRoleFlags));
    }
    all.emplace_back("plugin");
    return all;
  }
};

const Verb kVerbs[] = {
    {"init",
     InitVerb,
     "--data=FILE [--label_column=NAME] > CONFIG",
     "Inspects a data file and prints a config for training on it.",
     "The data may be CSV, JSON Lines, Parquet, libsvm or fastText. The task is inferred from the "
     "labels.\n"
     "For a ranker, give --query_column. For a recommender, give --user_column and --item_column.\n"
     "Comments in the config say which columns are used and which are left out.",
     {"data", "task", "label_column", "query_column", "position_column", "weight_column",
      "time_column", "user_column", "item_column", "ignore_columns", "rating_column", "min_rating",
      "valid_data", "test_data", "save_dir", "set", "threads"}},
    {"train",
     TrainVerb,
     "--config=FILE",
     "Trains a model, and saves it with its metrics.",
     "In configs and logs, a pass is an epoch and a cost is a loss. Flags override the config.\n"
     "The metrics of the saved model's pass are printed to standard output.",
     {"config", "train_data", "valid_data", "test_data", "num_passes", "save_dir", "resume",
      "overwrite", "init_model_path", "set", "seed", "threads", "use_gpu", "tf32"}},
    {"test",
     TestVerb,
     "--model=MODEL --test_data=FILE",
     "Prints a model's cost (loss) and metrics as JSON.",
     "A table of their 95% confidence intervals and baselines goes to standard error.\n"
     "The data must be in the training data's format. If it was saved with another encoding or\n"
     "separator, say so with --set, as in --set=encoding=cp1252.\n"
     "For legacy PaddlePaddle weights, give --config and --init_model_path instead of --model.\n"
     "With --corpus and --qrels it evaluates search, and --test_data holds the queries.",
     {"model", "config", "init_model_path", "test_data", "metrics", "intervals", "per_query",
      "report", "corpus", "index", "qrels", "set", "threads", "use_gpu", "tf32"}},
    {"predict",
     PredictVerb,
     "--model=MODEL --data=FILE",
     "Prints a model's predictions.",
     "The data must be in the training data's format.\n"
     "The output has one tab-separated line for each row, in the file's order, and no header.",
     {"model", "config", "init_model_path", "data", "top_k", "output_layer", "id_column", "set",
      "threads", "use_gpu", "tf32"}},
    {"recommend",
     RecommendVerb,
     "--model=MODEL --data=USERS --top_k=K",
     "Prints each user's best items.",
     "There are K lines of user, item and score for each distinct user in the data; K defaults to "
     "10.\n"
     "With --history, new users get recommendations too, and --data is optional.\n"
     "An unknown user with no history gets the most popular items.",
     {"model", "data", "history", "exclude", "only", "items", "top_k", "set", "threads", "use_gpu",
      "tf32"}},
    {"similar",
     SimilarVerb,
     "--model=MODEL --data=ITEMS --top_k=K",
     "Prints the most similar items to each given item.",
     "There are K lines of item, similar item and cosine similarity; K defaults to 10.",
     {"model", "data", "only", "items", "top_k", "set", "threads", "use_gpu", "tf32"}},
    {"import",
     ImportVerb,
     "--pretrained=FOLDER --save_dir=FOLDER",
     "Converts a Hugging Face folder to a model, without training.",
     "Use a sentence encoder with `embed` and `search`.\n"
     "Use a cross-encoder with `predict`, on data with the columns `query` and `document`.",
     {"pretrained", "save_dir", "query_prefix", "document_prefix", "max_length", "overwrite"}},
    {"embed",
     EmbedVerb,
     "--model=MODEL --data=FILE",
     "Prints an embedding vector for each row.",
     "Text is read from the `text` column, preceded by `title` if there is one.\n"
     "In a .txt file, each line is one text.",
     {"model", "data", "side", "id_column", "set", "threads", "use_gpu", "tf32"}},
    {"search",
     SearchVerb,
     "--model=MODEL --corpus=FILE --data=QUERIES --top_k=K",
     "Prints each query's best documents.",
     "There are K lines of query id, document id and score for each query; K defaults to 10.\n"
     "Ids come from the `id` or `_id` column, or else are row numbers from 1. The search is exact.",
     {"model", "corpus", "index", "data", "top_k", "set", "threads", "use_gpu", "tf32"}},
    {"serve",
     ServeVerb,
     "--model=MODEL [--port=N]",
     "Serves a model over HTTP.",
     "The routes are POST /predict, /recommend, /v1/embeddings and /rerank, and GET /health, /info "
     "and /metrics.\n"
     "It reloads the model when its file is replaced. On SIGTERM it finishes the requests in "
     "progress.\n"
     "To require a bearer token, set PADDLE_MINI_TOKEN or give --token_file.",
     {"model", "host", "port", "token_file", "output_layer", "threads", "max_body_mb", "max_rows",
      "max_waiting", "timeout"}},
    {"export",
     ExportVerb,
     "--model=MODEL --format=FORMAT [--output=FILE | --save_dir=FOLDER | --layer=LAYER]",
     "Exports a model to ONNX or Hugging Face, or prints an embedding table.",
     "--format=onnx writes --output. With --side it writes one tower of a two-tower model.\n"
     "--format=huggingface writes an encoder to --save_dir, and --format=legacy writes a legacy\n"
     "PaddlePaddle pass folder there.\n"
     "--format=word2vec or tsv prints the embeddings of --layer, which initial_file can load "
     "again.",
     {"model", "format", "output", "output_layer", "side", "layer", "save_dir", "overwrite"}},
    {"checkgrad",
     CheckgradVerb,
     "--config=FILE | --layer=TYPE | --all",
     "Checks gradients against finite differences.",
     "It uses the config's training data if there is any, and otherwise random input.\n"
     "The exit status is 1 if any gradient is wrong.",
     {"config", "layer", "all", "train_data", "set", "seed", "threads", "use_gpu"}},
    {"probe",
     ProbeVerb,
     "--config=FILE --feed=JSON",
     "Runs forward and backward once on values that you give, for debugging.",
     "It prints the cost (loss) summed over the rows, every layer's output and every gradient, as "
     "JSON.\n"
     "Dropout is off. The --feed file gives each data layer's values and, optionally, parameter "
     "values:\n"
     R"(  {"inputs": {"x": {"value": [1, 2]}, "label": {"ids": [1]}}, "parameters": {"w": {"value": [3, 4]}}})"
     "\nA sparse input is in CSR form: `ids`, `row_starts` and, optionally, `value`.\n"
     "To group an input's rows into sequences, add `sequence_starts`.",
     {"config", "feed", "set", "seed", "threads", "use_gpu"}},
    {"time",
     TimeVerb,
     "--config=FILE",
     "Prints each layer's forward, backward and update time.",
     "It uses the config's training data if there is any, and otherwise random input.",
     {"config", "train_data", "set", "threads", "use_gpu", "tf32"}},
    {"show",
     ShowVerb,
     "--config=FILE | --model=MODEL",
     "Checks a config, and prints its layers and parameters.",
     "It reads the training data only for sizes that the config leaves out.",
     {"config", "model", "dot", "train_data", "set"}},
    {"layers",
     LayersVerb,
     "[TYPE]",
     "Lists the layer types, or describes one.",
     "",
     {"markdown"},
     1},
    {"fields", FieldsVerb, "[NAME]", "Lists the fields of a config, or describes one.", "", {}, 1},
};

std::string Overview() {
  std::vector<std::vector<std::string>> rows;
  for (const Verb& verb : kVerbs) rows.push_back({"  " + verb.name, verb.summary});
  return Cat(
      "paddle_mini trains a neural network from a text config.\n"
      "In its configs and logs, a pass is an epoch and a cost is a loss.\n\n"
      "usage: paddle_mini VERB [FLAGS]\n\n",
      Align(rows),
      "\nStart with `paddle_mini init --data=FILE --label_column=NAME`.\n`paddle_mini VERB "
      "--help` lists a verb's flags.\n");
}

std::string Help(const Verb& verb) {
  return Cat("usage: paddle_mini ", verb.name, " ", verb.usage, "\n\n", verb.summary, "\n",
             verb.details, verb.details.empty() ? "\n" : "\n\n", DescribeFlags(verb.AllFlags()));
}

// Takes the verb out of `args`: the first word, or legacy's --job.
std::string TakeVerb(std::vector<std::string>& args) {
  auto found = std::ranges::find_if(
      args, [](const std::string& arg) { return arg == "--job" || arg.starts_with("--job="); });
  if (found != args.end() && *found == "--job") {
    found = args.erase(found);
  } else if (found == args.end() && !args.empty() && !args[0].starts_with('-')) {
    found = args.begin();
  }
  if (found == args.end()) return "";
  std::string name = found->substr(found->starts_with("--job=") ? 6 : 0);
  args.erase(found);
  return name;
}

int Run(std::vector<std::string> args) {
  if (args == std::vector<std::string>{"--version"}) {
    std::cout << "paddle_mini " PM_VERSION "\n";
    return 0;
  }
  const bool wants_help =
      std::erase_if(args, [](const std::string& arg) { return arg == "--help" || arg == "-h"; }) >
          0 ||
      (!args.empty() && args[0] == "help");
  if (!args.empty() && args[0] == "help") args.erase(args.begin());
  const std::string name = TakeVerb(args);
  if (name.empty()) {
    (wants_help ? std::cout : std::cerr) << Overview();
    return wants_help ? 0 : 1;
  }
  std::vector<std::string> names;
  for (const Verb& verb : kVerbs) {
    names.push_back(verb.name);
    if (verb.name != name) continue;
    if (wants_help) {
      std::cout << Help(verb);
      return 0;
    }
    const Arguments arguments = ParseFlags(args, name, verb.AllFlags());
    if (arguments.words.size() > verb.most_words) {
      Fail("found ", Quote(arguments.words.back()), ", but needs a flag. Usage: paddle_mini ", name,
           " ", verb.usage,
           "\nTo give several files, quote the glob, or separate them with commas.");
    }
    if (const auto plugins = arguments.given.find("plugin"); plugins != arguments.given.end())
      std::ranges::for_each(plugins->second, LoadPlugin);
    return verb.run(arguments);
  }
  Fail("unknown verb ", Quote(name), ". ", Suggest(name, names));
}

}  // namespace
}  // namespace paddle_mini

int main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(argv[0]);
  try {
    const int status = paddle_mini::Run({argv + 1, argv + argc});
    std::cout.flush();
    paddle_mini::RequireOutput();
    return status;
  } catch (const std::exception& error) {
    std::cerr << paddle_mini::MessageOf(error) << '\n';
  }
  return 1;
}
