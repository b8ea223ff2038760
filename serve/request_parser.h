#pragma once

#include "model/search/embedder.h"
#include "serve/limits.h"
#include "serve/row_parser.h"

namespace paddle_mini {

struct PredictRequest {
  Table rows;
  int top_k = 0;
};

struct RecommendRequest {
  std::optional<Table> user;
  std::vector<std::string> history;
  std::vector<std::string> exclude;
  std::optional<std::vector<std::string>> only;
  int top_k = 10;
};

struct EmbeddingsRequest {
  std::vector<std::string> texts;
  Side side = Side::kQuery;
  bool in_base64 = false;
  int dimensions = 0;
  std::string model = "paddle_mini";
};

struct RerankRequest {
  std::string query;
  std::vector<std::string> texts;
  int top_k = std::numeric_limits<int>::max();
  bool returns_text = false;
};

// Reads the bodies of requests. It keeps its buffers, and serves one caller at a time.
class RequestParser {
 public:
  explicit RequestParser(const ServeLimits& limits);

  PredictRequest ReadPredict(std::string& body, const RowFormat& format);
  RecommendRequest ReadRecommend(std::string& body, const RowFormat& user_format);
  EmbeddingsRequest ReadEmbeddings(std::string& body);
  RerankRequest ReadRerank(std::string& body);

 private:
  using Value = simdjson::ondemand::value;

  struct Field {
    std::string_view name;
    std::function<void(Value&)> read;
    bool is_required = false;
  };

  void ReadFields(std::string& body, std::string_view example, std::initializer_list<Field> fields);
  void ReadArray(Value& value, std::string_view need, const std::function<void(Value&)>& read);
  std::vector<std::string> ReadList(Value& value, std::string (RequestParser::*read)(Value&));
  std::string ReadText(Value& value);
  std::string ReadId(Value& value);
  int64_t ReadCount(Value& value);
  int ReadTopK(Value& value);
  [[noreturn]] void RejectValue(Value& value, std::string_view need);

  const ServeLimits& limits_;
  JsonCells json_;
  std::string_view field_;  // These two say where the parser is, for messages.
  int row_ = 0;             // From 1; or 0 outside of an array.
};

}  // namespace paddle_mini
