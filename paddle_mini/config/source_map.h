#pragma once

#include <map>
#include <string>

namespace paddle_mini {

// Where each field of a config was written. A path reads "model_config.layers[2].size".
class SourceMap {
 public:
  SourceMap() = default;
  explicit SourceMap(std::string file) : file_(std::move(file)) {}

  void Set(const std::string& path, std::string place) { places_[path] = std::move(place); }

  // Has `to` count as written where `from` was.
  void Copy(const std::string& from, const std::string& to) {
    const std::string place = At(from);
    Set(to, place.substr(0, place.size() - 2));
  }

  // "file:line: " or "--flag: " for the field, or else for the nearest thing around it.
  std::string At(std::string path = "") const {
    while (!path.empty()) {
      if (const auto found = places_.find(path); found != places_.end())
        return found->second + ": ";
      const size_t cut = path.find_last_of(".[");
      path.resize(cut == std::string::npos ? 0 : cut);
    }
    return file_ + ": ";
  }

 private:
  std::string file_ = "config";
  std::map<std::string, std::string> places_;
};

}  // namespace paddle_mini
