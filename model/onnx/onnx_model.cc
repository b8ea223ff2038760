#include "model/onnx/onnx_model.h"

#include <set>

#include "model/prediction.h"
#include "paddle_mini/regrouper.h"

namespace paddle_mini {
namespace {

// Search engines and tokenizer libraries expect these names of a text encoder.
const std::map<std::string, std::string> kBertInputs = {{"wordpiece", "input_ids"},
                                                        {"wordpiece_pair", "input_ids"},
                                                        {"wordpiece_segments", "token_type_ids"}};

class OnnxExporter final : public OnnxCall {
 public:
  OnnxExporter(const Model& model, int node, OnnxModel& out)
      : model_(model),
        network_(model.network),
        graph_(network_.graph()),
        out_(out),
        needed_(graph_.Upstream(TargetsFor(network_, node))),
        groups_(RowGroups(network_, needed_)),
        results_(graph_.num_nodes()) {
    FindGroupsOfSteps();
    for (node_ = 0; node_ < graph_.num_nodes(); ++node_) {
      if (!needed_[node_]) continue;
      out_.graph.SetScope(config().name);
      config().is_data() ? AddData() : AddLayer();
    }
    node_ = node;
    out_.graph.SetScope(config().name);
    AddOutput();
  }

  OnnxRows rows(int input) override {
    const Result& result = results_[config().inputs[input].node];
    return network_.node(node_).ports[input].logits ? OnnxRows{result.logits} : result.rows;
  }

  OnnxValue input(int index) override { return rows(index).Dense(input_width(index)); }
  int num_inputs() const override { return config().num_layer_inputs(); }
  int input_width(int index) const override { return network_.node(node_).ports[index].width; }
  int output_width() const override { return network_.node(node_).shape.width; }

  OnnxSteps steps() const override {
    for (const Graph::Input& input : config().inputs) {
      if (const OnnxSteps found = StepsOf(input.node); found.mask) return found;
    }
    return {};
  }

  OnnxValue parameter(ParameterId id, const OnnxDims& dims) override {
    if (!id) return {};
    const Matrix& matrix = model_.weights[id.index];
    return Stored(id, dims.empty() ? OnnxDims{matrix.rows(), matrix.cols()} : dims, 0);
  }

  OnnxValue Table(int input, ParameterId id) override {
    const Matrix& matrix = model_.weights[id.index];
    const int zero_rows = rows(input).ids ? 1 : 0;
    return Stored(id, {matrix.rows() + zero_rows, matrix.cols()}, zero_rows * matrix.cols());
  }

  [[noreturn]] void Reject(const std::string& setting) const override {
    Fail(graph_.Blame(node_), "it cannot be exported to ONNX", setting.empty() ? "" : " with ",
         setting,
         ". Export an earlier layer with --output_layer, or serve the model with `paddle_mini "
         "serve` or the C library.");
  }

 private:
  struct Result {
    OnnxRows rows;
    OnnxValue logits;
  };

  const Graph::Node& config() const { return graph_.node(node_); }

  OnnxSteps StepsOf(int node) const {
    const auto found = masks_.find(groups_[node]);
    return found == masks_.end() ? OnnxSteps() : OnnxSteps{found->second.value};
  }

  // Layers that share a parameter share its constant.
  OnnxValue Stored(ParameterId id, const OnnxDims& dims, int zeros) {
    OnnxValue& stored = parameters_[{id.index, dims}];
    if (stored) return stored;
    std::vector<float> values = Download(model_.weights[id.index]);
    values.resize(values.size() + zeros);
    return stored = out_.graph.Constant(values, dims);
  }

  // A ranker that scores each document alone needs no axis for its queries.
  void FindGroupsOfSteps() {
    for (int index = 0; index < graph_.num_nodes(); ++index) {
      if (!needed_[index]) continue;
      const Graph::Node& node = graph_.node(index);
      for (const Graph::Input& input : node.inputs) {
        if (input.spec->sequence) groups_of_steps_.insert(groups_[input.node]);
      }
      const FittedFeed* feed = node.is_data() ? &model_.feeds[network_.node(index).slot] : nullptr;
      if (feed ? IsHistory(*feed) || EncoderOf(*feed).makes_sequences
               : node.activation->name == "sequence_softmax")
        groups_of_steps_.insert(groups_[index]);
    }
  }

  std::vector<OnnxGraph::Axis> RowAxes(int node) const {
    if (!StepsOf(node).mask) return {"batch"};
    return {"batch", masks_.at(groups_[node]).axis};
  }

  void AddData() {
    const FittedFeed& fitted = model_.feeds[network_.node(node_).slot];
    const auto usual = kBertInputs.find(fitted.encoder());
    const std::string name = usual == kBertInputs.end() ? config().name : usual->second;
    OnnxModel::Feed& feed = out_.feeds.emplace_back(OnnxModel::Feed{&fitted});
    const auto name_of = [&](OnnxValue input) { return out_.graph.tensors()[input.id].name; };
    if (groups_of_steps_.contains(groups_[node_])) {
      Mask& mask = masks_[groups_[node_]];
      if (!mask.value) {
        mask.axis = config().name + "_steps";
        const OnnxValue given =
            out_.graph.Input(usual == kBertInputs.end() ? name + "_mask" : "attention_mask",
                             OnnxType::kInt64, {"batch", mask.axis});
        mask.input = name_of(given);
        mask.value = given.IsAbove(0);
      }
      feed.mask = mask.input;
    }
    const auto add_input = [&](const std::string& suffix, OnnxType type,
                               std::optional<OnnxGraph::Axis> last) {
      std::vector<OnnxGraph::Axis> axes = RowAxes(node_);
      if (last) axes.push_back(*last);
      if (last && std::holds_alternative<std::string>(*last))
        axes.back() = Cat(name, "_", std::get<std::string>(*last));
      const OnnxValue input = out_.graph.Input(name + suffix, type, std::move(axes));
      feed.inputs.push_back(name_of(input));
      return input;
    };
    OnnxRows& rows = results_[node_].rows;
    if (const auto to_onnx = EncoderOf(fitted).to_onnx) {
      rows = to_onnx(fitted, model_.schema, add_input);
    } else if (fitted.form() == FittedFeed::IDS) {
      rows.ids = add_input("", OnnxType::kInt64, std::nullopt);
    } else if (fitted.form() == FittedFeed::SPARSE) {
      rows.ids = add_input("", OnnxType::kInt64, "entries");
      rows.values = rows.ids.IsAbove(-1).Cast(OnnxType::kFloat);
      const std::span<const float> scales(fitted.scale().data(), fitted.scale().size());
      if (!scales.empty())
        rows.values = rows.values *
                      out_.graph.Constant(scales, {std::ssize(scales)}).Op("Gather", {rows.ids});
    } else {
      Reject("the encoder " + Quote(fitted.encoder()));
    }
  }

  OnnxValue FormOfLayer() {
    const auto* form = network_.As<OnnxForm>(node_);
    if (form == nullptr) Reject("");
    return form->ToOnnx(*this);
  }

  void AddLayer() {
    if (config().is_cost()) Reject("");
    const Network::Node& node = network_.node(node_);
    const auto has_own_rows = [&](const Graph::Input& input) {
      return groups_[input.node] == groups_[node_] && input.spec->sequence;
    };
    if (network_.As<Regrouper>(node_) && network_.As<OnnxForm>(node_) &&
        groups_of_steps_.contains(groups_[node_]) &&
        std::ranges::none_of(config().inputs, has_own_rows))
      Reject("an output that later layers read as sequences");
    OnnxValue value = FormOfLayer();
    Result& result = results_[node_];
    if (node.ids_per_row > 0) {
      result.rows = {value.IsAbove(-1).Cast(OnnxType::kFloat), value};
      return;
    }
    if (config().spec->role == LayerSpec::Role::kActivated) {
      if (node.column_bias) value = value + parameter(node.column_bias, {node.shape.width});
      const Activation& activation = *config().activation;
      if (!activation.to_onnx) Reject("the activation " + Quote(activation.name));
      result.logits = value;
      value = activation.to_onnx(value, StepsOf(node_));
      if (!config().inverted_dropout) value = value * (1 - config().drop_rate);
    }
    result.rows = {value};
  }

  // A recommender's tower that has an output for each item of a history exports the last one.
  bool IsTowerOfSteps(int node) const {
    return graph_.matcher() && graph_.node(*graph_.matcher()).inputs[0].node == node &&
           StepsOf(node).mask;
  }

  OnnxValue VectorsOf(int node) const {
    const OnnxRows& rows = results_[node].rows;
    if (rows.ids && !rows.values) return rows.ids.Unsqueeze({-1});
    if (network_.node(node).ids_per_row > 0) return rows.ids;
    const OnnxValue dense = rows.Dense(network_.node(node).shape.width);
    return IsTowerOfSteps(node) ? StepsOf(node).LastStep(dense) : dense;
  }

  void AddOutput() {
    const int first = TargetsFor(network_, node_)[0];
    if (const auto* matcher = network_.As<Matcher>(node_)) {
      out_.output =
          (VectorsOf(first) * VectorsOf(config().inputs[1].node)).RowSums() * matcher->scale();
    } else {
      out_.output = first == node_ ? VectorsOf(node_) : FormOfLayer();
    }
    const Prediction prediction(model_, node_);
    if (const FittedFeed* label = prediction.scaled_target()) {
      const double center = UnscaledTarget(*label, 0);
      out_.output = out_.output * (1.0 / label->scale(0)) + center;
    }
    out_.output_axes =
        IsTowerOfSteps(first) ? std::vector<OnnxGraph::Axis>{"batch"} : RowAxes(first);
    out_.output_axes.emplace_back(prediction.width());
  }

  struct Mask {
    OnnxValue value;
    std::string input;
    std::string axis;
  };

  const Model& model_;
  const Network& network_;
  const Graph& graph_;
  OnnxModel& out_;
  const std::vector<bool> needed_;
  const std::vector<int> groups_;
  std::set<int> groups_of_steps_;
  std::map<int, Mask> masks_;  // By group.
  std::vector<Result> results_;
  std::map<std::pair<int, OnnxDims>, OnnxValue> parameters_;
  int node_ = 0;  // The one that is being added.
};

}  // namespace

OnnxModel::OnnxModel(const Model& model, int node) { OnnxExporter(model, node, *this); }

}  // namespace paddle_mini
