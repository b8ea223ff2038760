#include "cli/flags.h"

#include <algorithm>
#include <iostream>

#include "paddle_mini/base/error.h"
#include "serve/limits.h"

DEFINE_bool(all, false, "Checks the built-in example of every registered layer type.");
DEFINE_string(config, "",
              "The config file: a TrainerConfig or a ModelConfig, in protobuf text or binary.");
DEFINE_string(
    data, "",
    "The data file to read, a quoted glob or a comma-separated list; - is standard input.");
DEFINE_bool(dot, false, "Prints the graph for Graphviz: pipe it to `dot -Tsvg`.");
DEFINE_string(exclude, "",
              "A file of user-item pairs not to recommend, such as the training data. Repeatable.");
DEFINE_string(format, "word2vec",
              "onnx for a model, word2vec or tsv for an embedding table, huggingface for an "
              "encoder, or legacy.");
DEFINE_string(init_model_path, "",
              "Weights to start from: a model, or a legacy PaddlePaddle pass folder or tar.");
DEFINE_bool(resume, false, "Resumes from the checkpoint in save_dir, if there is one.");
DEFINE_string(
    history, "",
    "A file of past interactions (user, item, optional time), or one visitor's items. Repeatable.");
DEFINE_string(only, "", "A file that lists the only items that may be returned. Repeatable.");
DEFINE_string(metrics, "", "The metrics to report instead of the model's own, as in ndcg@10,mrr.");
DEFINE_bool(intervals, false,
            "Adds each metric's 95% confidence interval and its baseline to the JSON.");
DEFINE_string(per_query, "", "A file to write the metrics of each query, user or row to.");
DEFINE_string(report, "", "An HTML file to write, with charts of the model's performance.");
DEFINE_string(
    task, "",
    "classification, regression or multilabel. By default it is inferred from the labels.");
DEFINE_string(items, "", "A file of new items to score too, with their ids and side features.");
DEFINE_string(pretrained, "",
              "A Hugging Face folder with a BERT-family model, or a model with such an encoder.");
DEFINE_string(query_prefix, "", "Text to put before each query, such as \"query: \" for E5.");
DEFINE_string(document_prefix, "",
              "Text to put before each document, such as \"passage: \" for E5.");
DEFINE_int32(max_length, 0,
             "How many tokens of a text to keep. The default is the pretrained model's.");
DEFINE_string(side, "query", "Which tower to use: query (or user), or document (or item).");
DEFINE_string(
    corpus, "",
    "The documents to search, with a `text` column and optional `title` and `id` columns.");
DEFINE_string(index, "", "A file that caches the corpus's embeddings between calls.");
DEFINE_string(qrels, "",
              "Relevance judgements for a search: lines of query id, document id and grade.");
DEFINE_string(feed, "", "A JSON file with the input values and, optionally, parameter values.");
DEFINE_string(
    id_column, "",
    "A column to print before each result; for libsvm, comment, qid or label. Repeatable.");
DEFINE_string(label_column, "", "The column that holds the labels.");
DEFINE_string(query_column, "",
              "The column of query ids. Rows with the same id are ranked together.");
DEFINE_string(weight_column, "", "The column of sample weights.");
DEFINE_string(time_column, "",
              "The column of timestamps. valid_share then holds out the latest rows.");
DEFINE_string(position_column, "",
              "For click data, the column with the position at which each row was shown.");
DEFINE_string(ignore_columns, "", "A comma-separated list of columns to ignore.");
DEFINE_string(user_column, "", "For a recommender, the column of users.");
DEFINE_string(item_column, "", "For a recommender, the column of items.");
DEFINE_string(rating_column, "", "For a recommender, the column that --min_rating reads.");
DEFINE_string(min_rating, "",
              "For a recommender, the lowest rating that counts as a positive interaction.");
DEFINE_string(layer, "",
              "For checkgrad, the layer type to check. For export, the embedding layer to print.");
DEFINE_bool(markdown, false, "Prints the whole reference: layers, activations and evaluators.");
DEFINE_string(model, "", "A model file, or the save_dir of a run.");
DEFINE_int32(num_passes, 0, "The number of passes (epochs) over the training data.");
DEFINE_string(output, "", "The ONNX file to write. Its vocabularies are written beside it.");
DEFINE_string(output_layer, "",
              "The layer to output, instead of the model's usual prediction. Repeatable.");
DEFINE_bool(overwrite, false, "Replaces a model that is already in save_dir.");
DEFINE_string(plugin, "", "A shared library that adds layers or other types. Repeatable.");
DEFINE_string(save_dir, "", "The folder to write to.");
DEFINE_uint64(seed, 1, "The random seed.");
DEFINE_string(
    set, "",
    "Overrides a config field, as in --set=batch_size=64 or --set=hidden.size=32. Repeatable.");
DEFINE_string(test_data, "", "Data to report metrics on.");
DEFINE_bool(tf32, false,
            "With --use_gpu, allows TF32 in matrix products, which is faster but less precise.");
DEFINE_int32(
    threads, 0,
    "How many CPU threads to use. The default is one for each core that this process may use.");
DEFINE_int32(top_k, 0,
             "How many of the best labels, items or documents to print, each with its score.");
DEFINE_string(
    train_data, "",
    "A file, a quoted glob or a,b,c. The config's validation and test files are then ignored.");
DEFINE_bool(use_gpu, false, "Runs on the GPU; needs `./dev build cuda`.");
DEFINE_string(valid_data, "", "Validation data, used to choose the best pass (epoch).");
DEFINE_string(host, "127.0.0.1",
              "The address to listen on. The default, 127.0.0.1, accepts only local connections.");
DEFINE_int32(port, 8080, "The port to listen on. The default is 8080, and 0 picks a free port.");
DEFINE_string(token_file, "", "A file that holds the bearer token which clients have to send.");
DEFINE_int32(max_body_mb, paddle_mini::ServeLimits().most_body_mb,
             "The largest request body, in MiB. The default is 16.");
DEFINE_int32(max_rows, paddle_mini::ServeLimits().most_rows,
             "The maximum number of rows, texts or items in a request. The default is 10000.");
DEFINE_int32(max_waiting, paddle_mini::ServeLimits().most_waiting,
             "The maximum number of queued requests. The default is 256.");
DEFINE_int32(
    timeout, 30,
    "The time limit, in seconds, for sending a request or reading a reply. The default is 30.");

namespace paddle_mini {
namespace {

gflags::CommandLineFlagInfo InfoOf(const std::string& flag) {
  return gflags::GetCommandLineFlagInfoOrDie(flag.c_str());
}

}  // namespace

Arguments ParseFlags(const std::vector<std::string>& args, const std::string& verb,
                     const std::vector<std::string>& allowed) {
  const auto is_allowed = [&](const std::string& name) {
    return std::ranges::count(allowed, name) > 0;
  };
  Arguments parsed;
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string& arg = args[i];
    if (!arg.starts_with('-')) {
      parsed.words.push_back(arg);
      continue;
    }
    const size_t start = arg.starts_with("--") ? 2 : 1, equals = arg.find('=');
    std::string name = arg.substr(start, equals - start);
    std::ranges::replace(name, '-', '_');
    const bool negated =
        equals == std::string::npos && name.starts_with("no") && is_allowed(name.substr(2));
    if (negated) name.erase(0, 2);
    if (!is_allowed(name))
      Fail("`", verb, "` has no flag ", Quote(arg.substr(0, equals)), ". ", Suggest(name, allowed));

    const std::string type = InfoOf(name).type;
    std::string value = negated ? "false" : "true";
    if (equals != std::string::npos) {
      value = arg.substr(equals + 1);
    } else if (type != "bool") {
      if (negated || i + 1 == args.size() || args[i + 1].starts_with("--"))
        Fail("--", name, " needs a value: ", InfoOf(name).description);
      value = args[++i];
    }
    std::vector<std::string>& values = parsed.given[name];
    // The last value of a repeated flag wins, but a user who names two files may expect both to be
    // read.
    if ((name.ends_with("data") || name == "items" || name == "corpus") && !values.empty() &&
        values.back() != value) {
      std::cerr << "warning: --" << name << " is given twice, so " << Quote(values.back())
                << " is not read. To read several files, separate them with commas.\n";
    }
    values.push_back(value);
    if (name == "ignore_columns") value = Join(parsed.All(name), ",");
    if (gflags::SetCommandLineOption(name.c_str(), value.c_str()).empty()) {
      Fail("--", name, " is ", Quote(value), ", but needs ",
           type == "bool" ? "true or false." : "a whole number, 0 or more.");
    }
  }
  return parsed;
}

std::vector<std::string> Arguments::All(const std::string& flag) const {
  const auto found = given.find(flag);
  std::vector<std::string> values =
      found == given.end() ? std::vector<std::string>() : found->second;
  std::erase(values, "");
  return values;
}

bool IsGiven(const std::string& flag) { return !InfoOf(flag).is_default; }

std::string Required(const std::string& flag) {
  const gflags::CommandLineFlagInfo info = InfoOf(flag);
  if (info.current_value.empty()) Fail("--", flag, " is needed: ", info.description);
  return info.current_value;
}

std::string DescribeFlags(const std::vector<std::string>& flags) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& flag : flags) {
    const gflags::CommandLineFlagInfo info = InfoOf(flag);
    rows.push_back({Cat("  --", flag,
                        info.type == "bool"     ? ""
                        : info.type == "string" ? "=..."
                                                : "=N"),
                    info.description});
  }
  return Align(rows);
}

}  // namespace paddle_mini
