#include "data/io/pandas_index.h"

#include <simdjson.h>

#include <cstring>
#include <utility>

namespace paddle_mini {

// The metadata is a count of pairs, and then each key and value after its length.
std::vector<std::string> PandasIndexColumns(const char* metadata) {
  const auto take_count = [&] {
    int32_t count = 0;
    std::memcpy(&count, std::exchange(metadata, metadata + sizeof count), sizeof count);
    return count;
  };
  const auto take_text = [&] {
    const int32_t size = take_count();
    return std::string_view(std::exchange(metadata, metadata + size), size);
  };
  std::vector<std::string> names;
  for (int32_t pairs = metadata == nullptr ? 0 : take_count(); pairs > 0; --pairs) {
    const std::string_view key = take_text(), value = take_text();
    simdjson::dom::parser parser;
    simdjson::dom::array columns;
    if (key != "pandas" ||
        parser.parse(value.data(), value.size())["index_columns"].get(columns) != simdjson::SUCCESS)
      continue;
    for (const simdjson::dom::element column : columns) {
      // A range of numbers is described there, and has no column.
      if (std::string_view name; column.get(name) == simdjson::SUCCESS) names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace paddle_mini
