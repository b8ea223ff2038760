// Exports every layer of each registered example, and of the configs on its standard input, one a
// line. It prints a line of JSON for each, with random inputs and what we compute from them.
// onnx_test.py has ONNX Runtime check those.

#include <fstream>
#include <iostream>

#include "model/onnx/onnx_file.h"
#include "model/prediction.h"
#include "paddle_mini/base/json_writer.h"
#include "paddle_mini/check/random_feed.h"

namespace paddle_mini {
namespace {

Model RandomModel(const std::string& text, Device& device, bool positive) {
  const Config config = ParseConfig(text);
  Model model{config, {}, Network(Graph(config), {}, device)};
  for (const DataSlot& slot : model.network.data()) {
    FittedFeed& feed = model.feeds.emplace_back();
    const Form form = slot.shape.form;
    feed.set_encoder(form == Form::kDense ? "features" : form == Form::kIds ? "ids" : "categories");
    feed.set_form(form == Form::kDense ? FittedFeed::DENSE
                  : form == Form::kIds ? FittedFeed::IDS
                                       : FittedFeed::SPARSE);
    feed.set_width(slot.shape.width);
  }
  std::vector<Parameter> parameters = model.network.parameters();
  for (Parameter& parameter : parameters) {
    const bool is_positive = positive || parameter.is_static;  // As a variance has to be.
    parameter.initial_std = is_positive ? 0.05f : 0.5f;
    parameter.initial_mean = is_positive ? 0.5f : 0;
  }
  model.weights = InitialWeights(device, parameters, 1);
  return model;
}

std::string BatchJson(const Model& model, const OnnxModel& onnx, int node, int samples,
                      bool positive) {
  Feed feed = RandomFeed(model.network, samples, samples, positive);
  const auto rows_json = [&](const OnnxModel::Feed& own) {
    Rows& rows = feed[own.fitted - model.feeds.data()];
    if (rows.form == Form::kSparse) rows.values.clear();  // Categories have none.
    JsonObject json;
    json.Add("input", Json(own.inputs[0])).Add("mask", Json(own.mask));
    json.Add("form", Json(FormName(rows.form))).Add("width", Cat(rows.width));
    json.Add("values", JsonList(rows.values)).Add("ids", JsonList(rows.ids));
    json.Add("row_starts", JsonList(rows.row_starts));
    return json.Add("sequence_starts", JsonList(rows.sequence_starts)).Text();
  };
  JsonObject json;
  json.Add("feeds", JsonList(onnx.feeds, rows_json));
  return json.Add("expected", JsonList(Prediction(model, node).Values(feed))).Text();
}

void PrintCases(const std::string& config) {
  static int count = 0;
  CpuDevice host(1);
  const bool positive = config.ends_with("# positive");
  const Model model = RandomModel(config, host, positive);
  for (int node = 0; node < model.network.graph().num_nodes(); ++node) {
    const Graph::Node& own = model.network.graph().node(node);
    if (own.is_data() || (model.network.As<Matcher>(node) != nullptr)) continue;
    JsonObject json;
    json.Add("type", Json(own.spec->type)).Add("name", Json(own.name)).Add("config", Json(config));
    json.Add("has_form", own.spec->has_onnx_form ? "true" : "false");
    try {
      const OnnxModel onnx(model, node);
      const std::string path = Cat(count++, ".onnx");
      std::ofstream(path, std::ios::binary) << SerializeOnnx(onnx);
      const auto batch = [&](int samples) {
        return BatchJson(model, onnx, node, samples, positive);
      };
      json.Add("file", Json(path)).Add("batches", JsonList(std::vector{1, 5}, batch));
    } catch (const Error& error) {
      json.Add("refusal", Json(error.what()));
    }
    std::cout << json.Text() << '\n';
  }
}

}  // namespace
}  // namespace paddle_mini

int main() {
  using paddle_mini::LayerRegistry;
  for (const std::string& type : LayerRegistry::Types())
    paddle_mini::PrintCases(LayerRegistry::Find(type, "").example);
  for (std::string line; std::getline(std::cin, line);) paddle_mini::PrintCases(line);
}
