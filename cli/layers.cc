#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

std::string_view KindText(InputKind kind) {
  switch (kind) {
    case InputKind::kFeatures:
      return "dense rows, sparse rows or ids";
    case InputKind::kDense:
      return "numbers";
    case InputKind::kProbabilities:
      return "probabilities";
    case InputKind::kWeight:
      return "a non-negative number";
    case InputKind::kTarget:
      return "numbers, or ids, which are one-hot encoded";
    case InputKind::kSoftLabel:
      return "numbers from 0 to 1, or ids";
    case InputKind::kRelevance:
      return "a non-negative relevance grade";
    case InputKind::kNegatives:
      return "a data layer whose size is the number of items to sample";
    case InputKind::kLabelSet:
      return "an id, a sparse row of the positive classes, or dense values that count as positive "
             "above 0.5";
    case InputKind::kBinaryLabel:
      return "0 or 1";
    case InputKind::kClassLabel:
      return "a class id, or several from which one is sampled";
  }
  return "";
}

std::string DescribeInput(const InputSpec& input) {
  return WrapLine(Cat("- Input `", input.name, "`", input.repeated ? ", one or more" : "",
                      input.optional ? ", optional" : "", ": ", KindText(input.kind),
                      input.width > 0 ? Cat(", width ", input.width) : "",
                      input.as_wide_as.empty() ? "" : Cat(", sized by `", input.as_wide_as, "`"),
                      input.sequence ? ", in sequences or lists" : "",
                      input.has_parameter ? ", with a weight matrix" : "", "."),
                  "  ");
}

std::string DescribeOptions(const std::vector<OptionSpec>& options) {
  std::string text;
  for (const OptionSpec& option : options) {
    text += WrapLine(Cat("- Option `", option.name, "`",
                         option.default_value.empty() ? "" : Cat(" = ", option.default_value),
                         option.choices.empty() ? "" : Cat(" (", Join(option.choices, ", "), ")"),
                         ". ", option.doc),
                     "  ");
  }
  return text;
}

std::string DescribeLayer(const LayerSpec& spec) {
  std::string text = Cat("### ", spec.type, "\n\n", WrapLine(spec.doc), "\n");
  for (const InputSpec& input : spec.inputs) text += DescribeInput(input);
  text += DescribeOptions(spec.options);
  std::vector<std::string> shared;
  if (spec.role == LayerSpec::Role::kCost)
    shared = {"`coeff`", "an optional last input of row weights"};
  if (spec.role == LayerSpec::Role::kActivated)
    shared = {"`size`", "`active_type`", "`drop_rate`", "`error_clipping_threshold`"};
  if (spec.role == LayerSpec::Role::kComposite) shared = {"`size`", "`weights_name`"};
  if (spec.has_bias) shared.emplace_back("`bias`");
  for (const std::string& field : spec.fields) shared.push_back(Cat("`", field, "`"));
  if (!shared.empty()) text += WrapLine(Cat("- Also takes ", Join(shared, ", "), "."), "  ");
  if (!spec.metrics.empty())
    text += Cat("- Reports ", Join(spec.metrics, ", "), " when they apply to the data.\n");
  if (spec.has_onnx_form) text += "- It can be exported to [ONNX](onnx.md).\n";
  text += "\n```protobuf\n";
  for (const std::string_view line : Split(spec.example, '\n')) text += Cat(Trim(line), "\n");
  return text + "```\n";
}

std::string Reference() {
  std::string text = "# Layers, activations and evaluators\n\n" +
                     WrapLine(
                         "`paddle_mini layers --markdown` generates this page. A cost is a loss. "
                         "Set an option with `options { key: \"gain\" value: \"linear\" }` or, "
                         "where the schema has a field of its name, as that field: `delta: 2`. "
                         "[configs.md](configs.md) describes the fields that all layers share.") +
                     "\n## Layers\n";
  for (const std::string& type : LayerRegistry::Types())
    text += Cat("\n", DescribeLayer(LayerRegistry::Find(type, "")));
  text += "\n## Activations\n\n| `active_type` | Value |\n| --- | --- |\n";
  for (const Activation* activation : AllActivations())
    text += Cat("| `", activation->name, "` | ", activation->formula, " |\n");
  text += "\n## Evaluators\n";
  for (const std::string& type : Registry<EvaluatorSpec>::Types()) {
    const EvaluatorSpec& spec = Registry<EvaluatorSpec>::Find(type, "");
    text += Cat("\n### ", type, "\n\n", WrapLine(spec.doc), "\n- Inputs: ", Join(spec.inputs, ", "),
                ", and optionally row weights.\n", DescribeOptions(spec.options));
  }
  return text;
}

std::string List() {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& type : LayerRegistry::Types()) {
    const std::string& doc = LayerRegistry::Find(type, "").doc;
    const size_t end = doc.find(". ");
    rows.push_back({type, doc.substr(0, end == std::string::npos ? end : end + 1)});
  }
  return Align(rows);
}

}  // namespace

int LayersVerb(const Arguments& arguments) {
  if (!arguments.words.empty()) {
    std::cout << DescribeLayer(LayerRegistry::Find(arguments.words[0], "there is no layer type"));
  } else {
    std::cout << (FLAGS_markdown ? Reference() : List());
  }
  return 0;
}

}  // namespace paddle_mini
