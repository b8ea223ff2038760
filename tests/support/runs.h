#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "model/pretrained/pretrained.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// A path in the source tree. The variable PM_SOURCE_DIR says where that is after the tests have
// been copied to another machine.
inline std::string SourcePath(const std::string& relative) {
  const char* moved = std::getenv("PM_SOURCE_DIR");
  return std::string(moved != nullptr ? moved : PM_SOURCE_DIR) + "/" + relative;
}

// A config of configs/. One that starts from a pretrained encoder gets a tiny random one.
inline Config ShippedConfig(const std::string& name) {
  Config config = ReadConfig(SourcePath(Cat("configs/", name, ".pbtxt")));
  if (name.ends_with("_encoder")) {
    config.proto.set_pretrained(SourcePath("tests/fixtures/tiny_encoder"));
    ApplyPretrained(config);
  }
  return config;
}

inline Network NetworkOf(const std::string& config, Device& device,
                         const std::map<std::string, Shape>& shapes = {}) {
  return {Graph(ParseConfig(config)), shapes, device};
}

// It names the tags of the crf's example, for an evaluator that needs that.
inline std::map<std::string, Shape> ShapesFor(const std::string& evaluator) {
  if (evaluator != "entity_f1") return {};
  return {
      {"tags", {.width = 3, .form = Form::kIds, .sequence = true, .tags = {"O", "B-X", "I-X"}}}};
}

// A new folder, removed with its contents at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "paddle_mini_XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// The shipped ranking config, on its sample, with some fields overridden.
inline Config RankingConfig(const ScratchFolder& save_dir,
                            const std::vector<std::string>& overrides = {}) {
  Config config = ShippedConfig("rank_lambda");
  config.proto.set_save_dir(save_dir.path());
  for (const std::string& assignment : overrides) Override(config, assignment, "a test");
  return config;
}

}  // namespace paddle_mini
