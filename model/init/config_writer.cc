#include <google/protobuf/text_format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/init/findings.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

using Task = Findings::Task;

// Any string as a quoted config literal.
std::string Literal(const std::string& text) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  DataConfig holder;
  holder.set_format(text);
  std::string literal;
  printer.PrintFieldValueToString(holder, holder.GetDescriptor()->FindFieldByName("format"), -1,
                                  &literal);
  return literal;
}

std::string Literals(const auto& texts) {
  std::vector<std::string> literals;
  for (const std::string& text : texts) literals.push_back(Literal(text));
  return literals.size() == 1 ? literals[0] : Cat("[", Join(literals, ", "), "]");
}

std::string ColumnField(const std::vector<std::string>& columns) {
  return columns.empty() ? "" : "\n          column: " + Literals(columns);
}

std::string Comment(std::string_view text) {
  constexpr size_t kWidth = 100;
  std::string lines, line = "#";
  for (const std::string_view word : Split(text, ' ')) {
    if (line.size() > 1 && line.size() + word.size() >= kWidth)
      lines += std::exchange(line, "#") + '\n';
    line += ' ';
    for (const char letter : word) line += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return lines + line + '\n';
}

class ConfigWriter {
 public:
  explicit ConfigWriter(const Findings& found) : found_(found) {}

  std::string Write() {
    const bool has_only_text = !found_.texts.empty() && found_.task != Task::kRanking &&
                               found_.numbers + found_.categories + found_.matrix_width == 0;
    if (found_.task == Task::kRecommending) {
      found_.data.time_column().empty() ? RecommendFromSets() : RecommendNext();
    } else {
      has_only_text ? BagOfWords() : Perceptron();
    }
    std::string text;
    for (const std::string& remark : found_.remarks) text += Comment(remark);
    return Cat(text, "model_config {\n", model_, "}\nopt_config {\n", optimizer_,
               "}\ndata_config {\n", DataFields(), data_, "}\n", run_,
               "save_dir: ", Literal(found_.save_dir), "\n");
  }

 private:
  static void Put(std::string& section, const auto&... parts) {
    section += Cat("  ", parts..., "\n");
  }

  void Layer(std::string_view name, std::string_view type, const auto&... fields) {
    Put(model_, "layers { name: \"", name, "\" type: \"", type, "\"", fields..., " }");
  }

  void Input(const std::string& name, const auto&... settings) {
    Layer(name, "data");
    if (sizeof...(settings) > 0) Put(data_, "feeds { layer: \"", name, "\"", settings..., " }");
  }

  void Evaluators(std::initializer_list<std::string_view> types) {
    for (const std::string_view type : types) Put(model_, "evaluators { type: \"", type, "\" }");
  }

  std::string DataFields() const {
    google::protobuf::TextFormat::Printer printer;
    printer.SetUseUtf8StringEscaping(true);
    printer.SetInitialIndentLevel(1);
    DataConfig data = found_.data;
    data.clear_ignore_columns();
    std::string fields;
    printer.PrintToString(data, &fields);
    if (!found_.data.ignore_columns().empty())
      Put(fields, "ignore_columns: ", Literals(found_.data.ignore_columns()));
    return fields;
  }

  int64_t StepsOfPass(int batch_size) const { return (found_.samples - 1) / batch_size + 1; }

  bool IsToldHowToValidate() const {
    const DataConfig& data = found_.data;
    return data.has_valid_data() || data.held_out_case() != DataConfig::HELD_OUT_NOT_SET;
  }

  bool Validates() const {
    return IsToldHowToValidate() || found_.samples >= (found_.task == Task::kRanking ? 10 : 40);
  }

  void Passes(int64_t passes, const std::string& stopping, double share = 0) {
    run_ = Cat("num_passes: ", passes, "\n");
    if (!Validates()) {
      run_ +=
          "# There is too little data for a validation split, so the last pass (epoch) is kept.\n";
      return;
    }
    if (share == 0) share = found_.rows < 10'000 ? 0.2 : found_.rows < 500'000 ? 0.1 : 0.02;
    if (!IsToldHowToValidate()) Put(data_, share < 1 ? "valid_share: " : "valid_per_user: ", share);
    run_ += found_.data.has_valid_data()
                ? Cat("early_stopping {", stopping, " }  # The best pass (epoch) is kept.\n")
                : Cat("# Held-out rows choose the number of passes (epochs). The model is then "
                      "refit on all the rows.\n"
                      "early_stopping {",
                      stopping, " refit: true }\n");
  }

  // Returns the names of their data layers.
  std::vector<std::string> TextInputs(const std::string& settings) {
    std::vector<std::string> names;
    for (const std::string& column : found_.texts) {
      names.push_back(found_.texts.size() == 1 ? "text" : Cat("text", names.size() + 1));
      Input(names.back(), R"( encoder: "text")",
            column.empty() ? "" : " column: " + Literal(column), settings);
    }
    return names;
  }

  // Returns the names of the texts' vectors.
  std::vector<std::string> Bags(const std::string& settings, std::string_view fields) {
    std::vector<std::string> bags;
    for (const std::string& text : TextInputs(settings))
      Layer(bags.emplace_back(text + "_bag"), "embedding", " input: \"", text, "\" size: 64",
            fields);
    return bags;
  }

  void OutputAndCost(const std::string& inputs) {
    const auto output = [&](std::string_view name, std::string_view fields, std::string_view cost,
                            const std::string& settings = "") {
      Layer(name, "fc", " input: ", inputs, fields);
      Layer("cost", cost, " input: [\"", name, R"(", "label"])", settings);
    };
    if (found_.task == Task::kTwoClasses) {
      Input("label", R"( encoder: "classes")");
      output("chance", R"( size: 1 active_type: "sigmoid")", "soft_binary_class_cross_entropy");
      Evaluators({"auc", "accuracy"});
    } else if (found_.task == Task::kNumber) {
      Input("label", R"( scaling: "standard")");
      output("value", " size: 1", "square_error");
      Evaluators({"rmse", "mae"});
    } else if (found_.task == Task::kRanking) {
      Input("label");
      output("score", " size: 1", "lambda_cost",
             Cat(R"( options { key: "norm_offset" value: "0.1" })",
                 found_.has_large_grades ? R"( options { key: "gain" value: "linear" })" : ""));
    } else if (found_.task == Task::kLabelSets) {
      Input("label");
      output("probs", R"( active_type: "sigmoid")", "multi_binary_label_cross_entropy");
      Evaluators({"f1", "precision@1"});
    } else {
      Input("label");
      output("probs", R"( active_type: "softmax")", "multi-class-cross-entropy");
      // A line may have several labels, which accuracy cannot judge.
      if (found_.data.format() == "fasttext") Evaluators({"precision@1"});
    }
  }

  // A model of many classes becomes overconfident before its accuracy stops rising. On a few rows,
  // though, accuracy is too coarse to choose by.
  std::string StoppingMetric() const {
    const bool is_by_cost = found_.task == Task::kTwoClasses || found_.task == Task::kNumber ||
                            (found_.task != Task::kRanking && found_.rows < 1000);
    return is_by_cost ? R"( metric: "cost")" : "";
  }

  void BagOfWords() {
    constexpr int kMostForSoftmax = 2000;
    const bool is_large = found_.rows > 200'000;
    if (found_.classes > kMostForSoftmax) {
      const std::string bags = Join(Bags("", ""), "\", \"");
      Input("label");
      Put(model_,
          "# With this many classes, a hierarchical softmax is much faster than a full softmax.");
      Layer("cost", "hsigmoid", " input: [\"", bags,
            R"(", "label"] options { key: "tree" value: "huffman" })");
      Evaluators({"precision@1"});
      Put(optimizer_,
          R"(learning_method: "adagrad" learning_rate: 0.3 batch_size: 512 gradient_reduction: SUM)");
      return Passes(50, R"( metric: "cost" patience: 3)", 0.05);
    }
    OutputAndCost(Literals(Bags(is_large ? " word_ngrams: 2 min_count: 2 buckets: 1048576"
                                         : " word_ngrams: 2 min_char_ngram: 3 max_char_ngram: 5",
                                R"( drop_rate: 0.3 options { key: "pool" value: "sqrtn" })")));
    const int batch_size = is_large ? 256 : 64;
    Put(optimizer_,
        R"(learning_method: "adam" learning_rate: 0.005 learning_rate_schedule: "cosine" batch_size: )",
        batch_size);
    Passes(is_large ? 5 : std::clamp<int64_t>(600 / StepsOfPass(batch_size), 10, 60),
           StoppingMetric());
  }

  // Returns the layers that the first hidden one reads, and adds up their `width`.
  std::vector<std::string> TableInputs(int64_t& width) {
    constexpr int kMostDenseFeatures = 1000, kMostValues = 200'000, kRampsOfRow = 1600;
    const int numbers = found_.numbers + found_.matrix_width;
    const int bins = numbers > kRampsOfRow / 2
                         ? 0
                         : std::min(kRampsOfRow / std::max(numbers, 1), found_.rows_recur ? 8 : 96);
    const std::string scaling = found_.has_long_tails ? "log_standard" : "standard";
    const std::string ramps =
        Cat(" scaling: \"", scaling, "\"", bins > 0 ? Cat(" bins: ", bins) : "");
    const bool is_sparse = found_.matrix_width > kMostDenseFeatures;
    width = is_sparse ? 100 : int64_t{numbers} * (bins + 2);
    std::vector<std::string> inputs;
    if (numbers > 0 && bins > 0)
      Put(data_,
          "# `bins` splits each numeric column at its quantiles, so its effect can differ between "
          "ranges.");
    if (found_.matrix_width > 0)
      Input(inputs.emplace_back("features"), is_sparse ? R"( scaling: "max_abs")" : ramps);
    if (found_.numbers > 0)
      Input(inputs.emplace_back("numbers"), R"( encoder: "numbers")", ramps,
            ColumnField(found_.number_columns));
    if (found_.categories > 0) {
      Input(inputs.emplace_back("categories"), R"( encoder: "categories")",
            found_.category_values > kMostValues ? " buckets: 262144"
            : found_.rows < 100                  ? ""
                                                 : " min_count: 2",
            ColumnField(found_.category_columns));
    }
    for (std::string& text : TextInputs(" min_count: 3")) inputs.push_back(std::move(text));
    return inputs;
  }

  // Small data needs a larger ensemble to be stable, and can afford it.
  int Members(int64_t width, int hidden) const {
    constexpr double kMostProducts = 2e10, kMostTableWeights = 3e7;
    const auto of_row = static_cast<double>((width + hidden + found_.classes) * hidden);
    const double by_time = kMostProducts / (of_row * static_cast<double>(found_.rows));
    const double by_room =
        kMostTableWeights / static_cast<double>((found_.category_values + width + 1) * hidden);
    return static_cast<int>(
        std::clamp(std::min(by_time, by_room), 1.0, found_.rows < 5000 ? 8.0 : 4.0));
  }

  // `weights` are those of the first hidden layer.
  void SparseUpdates(const std::vector<std::string>& weights, int batch_size) {
    // Adam normalises a batch's gradient noise to 1, so this is the noise of the full-data
    // gradient.
    const double noise =
        std::sqrt(std::min(1.0 * batch_size / static_cast<double>(found_.samples), 0.25));
    if (!found_.rows_recur)
      Put(model_, "# L1 regularisation keeps the weights of uninformative features at 0.");
    for (const std::string& name : weights) {
      const char* start = name.starts_with("categories") ? " initial_std: 0.1"
                          : name.starts_with("text")     ? " initial_std: 0.03"
                                                         : "";
      Put(model_, "parameters { name: \"", name, "\" learning_rate: 0.4",
          found_.rows_recur ? "" : " decay_rate_l1: " + Short(0.55 * noise, 2), start, " }");
    }
    Put(optimizer_,
        R"(learning_method: "adam" learning_rate: 0.01 learning_rate_schedule: "cosine")");
    Put(optimizer_, "adam_beta2: 0.95 adam_epsilon: 0.0001");
  }

  // With noisy clicks, larger steps kill ReLU units, which leaves a query's scores tied.
  void RankerUpdates(const std::vector<std::string>& weights) {
    for (const std::string& name : weights) {
      if (name.starts_with("categories") || name.starts_with("text"))
        Put(model_, "parameters { name: \"", name, "\" learning_rate: 0.4 initial_std: 0.01 }");
    }
    Put(optimizer_,
        R"(learning_method: "adam" learning_rate: 0.005 learning_rate_schedule: "cosine")");
    Put(optimizer_, "adam_epsilon: 0.01 weight_decay: 0.001");
  }

  void Perceptron() {
    const bool ranks = found_.task == Task::kRanking;
    const int64_t rows = found_.rows;
    const int batch_size = ranks            ? (found_.samples < 500 ? 8 : 32)
                           : rows < 5000    ? 64
                           : rows < 15'000  ? 128
                           : rows < 500'000 ? 256
                                            : 1024;
    const int first = rows < 1000 || ranks ? 64 : 128, second = rows < 5000 || ranks ? 64 : 128;
    int64_t width = 0;
    std::vector<std::string> inputs = TableInputs(width), weights;
    for (const std::string& input : inputs) weights.push_back(input + "_weights");
    // Dropout before a sum of numbers shrinks the predictions, which pays only in a long run.
    const double dropped = ranks || found_.rows_recur     ? 0.2
                           : found_.task == Task::kNumber ? 0
                                                          : 0.1;
    const std::string hidden =
        Cat(R"( active_type: "relu")", dropped > 0 ? Cat(" drop_rate: ", dropped) : "");
    Layer("hidden1", "fc", " size: ", first, hidden, "\n           input: ", Literals(inputs),
          " parameter: ", Literals(weights));
    Layer("hidden2", "fc", " input: \"hidden1\" size: ", second, hidden);
    OutputAndCost("\"hidden2\"");

    ranks ? RankerUpdates(weights) : SparseUpdates(weights, batch_size);
    if (const int members = Members(width, first); members > 1)
      Put(model_, "ensemble: ", members,
          "  # This many copies of the network are trained and averaged. 1 is fastest.");
    Put(optimizer_, "batch_size: ", batch_size, ranks ? "  # Counted in queries, not rows." : "");
    Put(optimizer_,
        "average_window: 0.1  # The saved weights are averaged over the last 10% of the steps.");

    // Validation gets worse before it gets better, so it must not choose an early pass.
    if (found_.rows_recur) return Passes(100, " min_passes: 100");
    const int64_t steps = StepsOfPass(batch_size);
    // With no validation, nothing would stop a few rows from being memorised.
    const int64_t passes = ranks          ? (steps < 50 ? 30 : 15)
                           : !Validates() ? 12
                                          : std::clamp<int64_t>(8000 / steps, 8, 40);
    const int64_t least = std::min<int64_t>(40 / steps, found_.task == Task::kClasses ? 20 : 8);
    Passes(passes, Cat(StoppingMetric(), least > 1 ? Cat(" min_passes: ", least) : "",
                       rows < 5000 || ranks ? "" : " patience: 12"));
  }

  void Towers(int most_negatives, int size) {
    const int negatives = std::clamp<int>(std::bit_ceil(static_cast<unsigned>(found_.classes)) / 4,
                                          32, most_negatives);
    Input("history", " history: true");
    Input("item");
    Layer("negatives", "data", " size: ", negatives);
    Put(data_, R"(feeds { layer: "negatives" popularity: 0.5 })");
    Layer("item_table", "embedding", R"( input: "item" parameter: "items" size: )", size);
    Layer("item_vector", "row_l2_norm", R"( input: "item_table")");
    Layer("chosen", "embedding", R"( input: "history" parameter: "items" size: )", size);
  }

  void RecommenderCost(const std::string& user, const std::string& options) {
    Layer("user_vector", "row_l2_norm", " input: \"", user, "\"");
    Layer("cost", "sampled_softmax", R"( input: ["user_vector", "item_vector", "negatives"])",
          "\n           ", options);
    Put(model_, R"(parameters { name: "items" initial_std: 0.02 })");
    Evaluators({"ndcg@10", "recall@20"});
  }

  void RecommendFromSets() {
    const bool is_large = found_.classes > 200'000;
    Put(model_,
        "# A user's vector is the mean of their items' embeddings. Wider is slower, but often "
        "better.");
    Towers(2048, found_.classes < 500 ? 32 : is_large ? 64 : 256);
    Layer("taste", "average", R"( input: "chosen" bias: false)");
    RecommenderCost(
        "taste", R"(options { key: "scale" value: "12" } options { key: "margin" value: "-2.7" })");
    Put(optimizer_,
        R"(learning_method: "adam" learning_rate: 0.003 learning_rate_schedule: "cosine" batch_size: )",
        found_.samples < 2000 ? 64 : 512);
    Put(data_,
        "target_share: 0.55  # The fraction of each history that is predicted from the rest.");
    Put(data_, "histories_per_pass: 15000");
    Passes(20, R"( metric: "cost")", found_.rows < 10'000 ? 0.1 : 0.05);
  }

  void RecommendNext() {
    Put(model_, "# Causal attention over each user's items, in time order, predicts the next one.");
    Towers(1024, 64);
    Layer("placed", "position_embedding",
          R"( input: "chosen" options { key: "positions" value: "50" })");
    Layer("steps", "layer_norm", R"( input: "placed" drop_rate: 0.5 inverted_dropout: true)");
    Layer("states", "transformer", R"( input: "steps" size: 64
           options { key: "blocks" value: "2" } options { key: "heads" value: "2" }
           options { key: "causal" value: "true" } options { key: "pre_norm" value: "true" }
           options { key: "dropout" value: "0.3" } options { key: "attention_dropout" value: "0.3" })");
    RecommenderCost("states", R"(options { key: "scale" value: "10" })");
    const bool is_small = found_.samples < 5000;
    Put(optimizer_, R"(learning_method: "adam" learning_rate: 0.002 batch_size: )",
        is_small ? 32 : 128);
    Put(data_, "history_length: 50");
    Passes(100, is_small ? R"( metric: "cost" patience: 10)" : " patience: 5", /*share=*/1);
  }

  const Findings& found_;
  std::string model_;
  std::string optimizer_;
  std::string data_;
  std::string run_;
};

}  // namespace

std::string WriteConfig(const Findings& found) { return ConfigWriter(found).Write(); }

}  // namespace paddle_mini
