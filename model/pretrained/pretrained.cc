#include "model/pretrained/pretrained.h"

#include <algorithm>

#include "model/model_file.h"
#include "model/pretrained/text_encoder.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

// Returns the value that the option then has.
std::string SetUnlessGiven(LayerConfig& layer, const std::string& key, const std::string& value) {
  if (key == "epsilon" && layer.has_epsilon()) return Cat(layer.epsilon());
  const auto given = std::ranges::find(layer.options(), key, &Option::key);
  if (given != layer.options().end()) return given->value();
  Option& option = *layer.add_options();
  option.set_key(key);
  option.set_value(value);
  return value;
}

FeedConfig& FeedOf(DataConfig& data, const std::string& layer) {
  const auto listed = std::ranges::find(*data.mutable_feeds(), layer, &FeedConfig::layer);
  FeedConfig& feed = listed == data.mutable_feeds()->end() ? *data.add_feeds() : *listed;
  feed.set_layer(layer);
  return feed;
}

void CompleteLayer(const TextEncoder& encoder, LayerConfig& layer) {
  if (!layer.has_size()) layer.set_size(encoder.size);
  // A config that wants a score has to say so, and a score is never scaled to length 1.
  const std::string usual = encoder.is_cross_encoder() ? "first" : encoder.options.at("pooling");
  if (SetUnlessGiven(layer, "pooling", usual) == "score")
    SetUnlessGiven(layer, "normalize", "false");
  for (const auto& [key, value] : encoder.options) {
    if (key != "outputs") SetUnlessGiven(layer, key, value);
  }
}

void CompleteFeeds(const TextEncoder& encoder, const LayerConfig& layer, Config& config) {
  std::vector<std::string> inputs(layer.input().begin(), layer.input().end());
  for (const LayerInputConfig& input : layer.inputs()) inputs.push_back(input.input_layer_name());
  if (inputs.empty()) return;
  DataConfig& data = *config.proto.mutable_data_config();
  FeedConfig& tokens = FeedOf(data, inputs[0]);
  if (!tokens.has_encoder()) tokens.set_encoder(inputs.size() > 1 ? "wordpiece_pair" : "wordpiece");
  if (!tokens.has_word_piece()) *tokens.mutable_word_piece() = encoder.tokenizer;
  if (!tokens.has_max_length()) tokens.set_max_length(encoder.max_length);
  if (tokens.max_length() > encoder.Integer("positions")) {
    Fail(config.source.At("data_config.feeds"), "max_length is ", tokens.max_length(), ", but ",
         encoder.path, " has only ", encoder.Integer("positions"), " positions. Lower it.");
  }
  const std::string& prefix = encoder.prefixes[inputs[0] == "document" ? 1 : 0];
  if (!tokens.has_prefix() && !prefix.empty()) tokens.set_prefix(prefix);
  if (!tokens.prefix().empty() && !encoder.pools_prefix) {
    Fail(encoder.path,
         ": its pooling has \"include_prompt\" false, but a prefix is always pooled "
         "with its text here. Use no prefix, or another model.");
  }
  if (inputs.size() == 1) return;
  FeedConfig segments = tokens;
  segments.set_layer(inputs[1]);
  segments.set_encoder("wordpiece_segments");
  FeedOf(data, inputs[1]) = std::move(segments);
}

void Complete(const TextEncoder& encoder, Config& config) {
  for (LayerConfig& layer : *config.proto.mutable_model_config()->mutable_layers()) {
    if (layer.type() != "bert") continue;
    CompleteLayer(encoder, layer);
    CompleteFeeds(encoder, layer, config);
  }
}

// Returns the names of the encoder's parameters that start from scratch.
std::vector<std::string> LoadEncoderWeights(const TextEncoder& encoder, Model& model) {
  Device& device = model.network.device();
  const auto encoders = BertInputsOf(model.network.graph());
  std::vector<std::string> from_scratch;
  RequireParameterRoom(device, model.network.parameters(), 1);
  model.weights.clear();
  for (const Parameter& parameter : model.network.parameters()) {
    std::optional<std::vector<float>> values;
    for (const auto& [node, name] : encoders) {
      if (!parameter.name.starts_with(Cat("_", name, "."))) continue;
      const std::string part = parameter.name.substr(name.size() + 2);
      const bool is_new_head =
          part.starts_with("classifier") && parameter.cols != encoder.Integer("outputs");
      if (!is_new_head) values = encoder.read(part, parameter.rows, parameter.cols);
      if (!values && part.starts_with("block.")) {
        Fail(parameter.where, encoder.path, " has only ", Count(encoder.Integer("blocks"), "block"),
             ". Leave the option out.");
      }
      if (!values) from_scratch.push_back(parameter.name);
      break;
    }
    if (values) {
      model.weights.emplace_back(device, parameter.rows, parameter.cols).Upload(*values);
    } else {
      model.weights.push_back(
          std::move(InitialWeights(device, {&parameter, 1}, model.config.proto.seed())[0]));
    }
  }
  return from_scratch;
}

std::string LayersToImport(const TextEncoder& encoder, bool has_two_towers) {
  if (encoder.is_cross_encoder()) {
    return Cat(R"(layers { name: "pair" type: "data" } layers { name: "segments" type: "data" }
                  layers { name: "encoder" type: "bert" input: ["pair", "segments"]
                           options { key: "pooling" value: "score" } options { key: "outputs" value: ")",
               encoder.Integer("outputs"), R"(" } } prediction_layer: "encoder")");
  }
  if (!has_two_towers) {
    return R"(layers { name: "text" type: "data" } layers { name: "encoder" type: "bert" input: "text" }
              prediction_layer: "encoder")";
  }
  return Cat(R"(layers { name: "query" type: "data" } layers { name: "document" type: "data" }
                layers { name: "query_vector" type: "bert" input: "query" weights_name: "encoder" }
                layers { name: "document_vector" type: "bert" input: "document" weights_name: "encoder" }
                prediction_layer: "score"
                layers { name: "score" input: ["query_vector", "document_vector"] type: )",
             encoder.scores_by_cosine ? R"("cos" })" : R"("dot_prod" })");
}

}  // namespace

void ApplyPretrained(Config& config) {
  const auto& layers = config.proto.model_config().layers();
  const auto is_bert = [](const LayerConfig& layer) { return layer.type() == "bert"; };
  const std::string &path = config.proto.pretrained(), &start = config.proto.init_model_path();
  if (!path.empty() && std::ranges::none_of(layers, is_bert)) {
    Fail(config.source.At("pretrained"),
         "the model has no `bert` layer for it to initialise. Use a config that has one, such as "
         "text_encoder.pbtxt.");
  }
  const auto lacks_shape = [&](const LayerConfig& layer) {
    return is_bert(layer) && !layer.has_size();
  };
  if (!path.empty()) return Complete(OpenTextEncoder(path), config);
  if (std::ranges::any_of(layers, lacks_shape) && !start.empty() && IsModelFile(start))
    Complete(OpenTextEncoder(start), config);
}

std::vector<std::string> StartFromPretrained(Model& model) {
  const TextEncoder encoder = OpenTextEncoder(model.config.proto.pretrained());
  const std::vector<std::string> from_scratch = LoadEncoderWeights(encoder, model);
  if (from_scratch.empty()) return {};
  return {Cat(encoder.path, ": it has no weights for ", Join(from_scratch, ", "),
              ", which start from scratch.")};
}

Model ImportPretrained(const std::string& path, const ImportSettings& settings, Device& device) {
  TextEncoder encoder = OpenTextEncoder(path);
  for (int side = 0; side < 2; ++side)
    encoder.prefixes[side] = settings.prefixes[side].value_or(encoder.prefixes[side]);
  if (encoder.is_cross_encoder() && settings.prefixes[1])
    Fail(path, ": it is a cross-encoder, which takes no document_prefix. Leave that out.");
  encoder.max_length = settings.max_length.value_or(encoder.max_length);
  const bool is_plain_cosine =
      encoder.scores_by_cosine || encoder.options.at("normalize") == "true";
  const bool has_two_towers = encoder.prefixes[0] != encoder.prefixes[1] || !is_plain_cosine;
  Config config = ParseConfig(Cat("model_config { ", LayersToImport(encoder, has_two_towers),
                                  R"( } data_config { format: "csv" })"),
                              path);
  config.source = SourceMap(path);
  Complete(encoder, config);

  // Nothing is fitted to this row. It only names the columns.
  Source names{{.path = path, .num_rows = 1, .user_named = true}};
  const bool reads_pairs = encoder.is_cross_encoder() || has_two_towers;
  for (const char* name : reads_pairs ? std::vector{"query", "document"} : std::vector{"text"}) {
    TextColumn cell;
    cell.Add(name);
    names.table.Add(name, std::move(cell));
  }
  Model model = FitModel(config, names, device);
  LoadEncoderWeights(encoder, model);
  return model;
}

}  // namespace paddle_mini
