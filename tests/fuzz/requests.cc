#include "tests/fuzz/requests.h"

#include <fstream>

#include "paddle_mini/base/json_writer.h"
#include "serve/served_model.h"
#include "tests/fuzz/targets.h"
#include "tests/support/runs.h"

namespace paddle_mini::fuzz {
namespace {

struct FuzzedRoute {
  std::string path;
  std::string (ServedModel::*answer)(std::string&, Turns::Turn);
  std::string seed;
};

const FuzzedRoute kFuzzedRoutes[] = {
    {"/predict", &ServedModel::Predict, ""},
    {"/recommend", &ServedModel::Recommend,
     R"({"user": {"user": 1}, "history": ["a", 2], "exclude": [], "only": ["b"], "top_k": 2})"},
    {"/v1/embeddings", &ServedModel::Embed,
     R"({"input": ["a b", "\u00e9"], "encoding_format": "base64", "input_type": "query", "model": "m"})"},
    {"/rerank", &ServedModel::Rerank,
     R"({"query": "a", "texts": ["b", ""], "top_k": 1, "return_text": true})"}};

struct FuzzedServer {
  explicit FuzzedServer(const std::string& path) : settings{path, "", 1, {.most_rows = 20}} {}

  ServedModel::Settings settings;
  ServerMetrics metrics;
  Turns turns{1, settings.limits};
  ServedModel model{settings, metrics};
};

// A model of each job that the other targets have, and an encoder.
std::deque<FuzzedServer>& FuzzedServers() {
  static std::deque<FuzzedServer> servers;
  if (!servers.empty()) return servers;
  const ScratchFolder folder;
  const std::string path = folder.path() + "/model";
  for (const std::string& seed : Seeds("model")) {
    std::ofstream(path, std::ios::binary) << seed.substr(0, seed.find(kNextFile));
    servers.emplace_back(path);
  }
  servers.emplace_back(SourcePath("tests/fixtures/v3_encoder.pmodel"));
  return servers;
}

std::string PredictSeed(const ServedModel& model) {
  simdjson::dom::parser parser;
  const simdjson::dom::element info = parser.parse(model.Info());
  JsonObject row;
  for (const simdjson::dom::element column : info["schema"]) {
    const std::string_view type = column["type"];
    const int64_t width = column["width"].error() ? 0 : int64_t{column["width"]};
    row.Add(column["name"], type == "time"     ? "\"2024-01-02\""
                            : width > 0        ? JsonList(std::vector<float>(width, 0.5))
                            : type == "vector" ? R"({"1": 0.5})"
                            : type == "list"   ? R"(["a", "b"])"
                                               : "1");
  }
  return Cat(R"({"rows": [)", row.Text(), ", ", row.Add("other", R"({"a": [null, {}]})").Text(),
             R"(], "top_k": null})");
}

}  // namespace

std::vector<std::string> RequestSeeds() {
  std::vector<std::string> seeds;
  char choice = '0';
  for (const FuzzedServer& server : FuzzedServers()) {
    for (const FuzzedRoute& route : kFuzzedRoutes) {
      if (std::ranges::count(server.model.routes(), route.path) == 0) continue;
      seeds.push_back(Cat(choice, &route - kFuzzedRoutes,
                          route.seed.empty() ? PredictSeed(server.model) : route.seed));
    }
    ++choice;
  }
  return seeds;
}

// Whatever is sent, the reply has to be JSON that a client can parse.
void RunRequest(std::string_view input) {
  if (input.size() < 2) Fail("the input is too short");
  FuzzedServer& server =
      FuzzedServers()[static_cast<unsigned char>(input[0] - '0') % FuzzedServers().size()];
  const FuzzedRoute& route =
      kFuzzedRoutes[static_cast<unsigned char>(input[1]) % std::size(kFuzzedRoutes)];
  if (std::ranges::count(server.model.routes(), route.path) == 0) Fail("it has no such route");
  const auto require_json = [](const std::string& reply) {
    if (simdjson::dom::parser parser; parser.parse(reply).error() != simdjson::SUCCESS)
      std::abort();
  };
  try {
    std::string body(input.substr(2));
    require_json((server.model.*route.answer)(body, server.turns.Take()));
  } catch (const Error& error) {
    require_json(Json(error.what()));
    throw;
  }
}

}  // namespace paddle_mini::fuzz
