#include "serve/request_parser.h"

namespace paddle_mini {

RequestParser::RequestParser(const ServeLimits& limits)
    : limits_(limits),
      json_(
          [this] {
            const std::string list = field_ == "rows" ? "" : " of " + Quote(field_);
            return Cat(kRequestName, ": ", row_ > 0 ? Cat("row ", row_, list, ": ") : "");
          },
          "Write the body with a JSON library.") {}

void RequestParser::RejectValue(Value& value, std::string_view need) {
  const std::string_view token = Trim(value.raw_json_token());
  const std::string found = token == "["             ? "an array"
                            : token == "{"           ? "an object"
                            : token.starts_with('"') ? "the string " + Quote(json_.ScalarOf(value))
                                                     : Quote(token);
  json_.SkipNested(value, 2);  // A value that is nested too deep is refused for that.
  json_.Reject(row_ > 0 ? "it" : Quote(field_), " is ", found, ", but needs to be ", need, ".");
}

// A null is the same as no key, because many clients write one for a field that is not set.
void RequestParser::ReadFields(std::string& body, std::string_view example,
                               std::initializer_list<Field> fields) {
  row_ = 0;
  body.erase(0, body.size() - WithoutByteOrderMark(body).size());
  if (!Trim(body).starts_with('{'))
    json_.Reject("the body needs to be a JSON object in UTF-8, such as ", example, ".");
  if (!Trim(body).ends_with('}'))
    json_.Reject("the body does not end with a closing brace. Check whether it was cut short.");
  std::vector<int> uses(fields.size());
  for (auto result : json_.Open(body)) {
    simdjson::ondemand::field given = json_.Checked(std::move(result));
    const std::string_view name = json_.Checked(given.unescaped_key());
    const Field* field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end() && name != "model") {
      std::vector<std::string> names;
      for (const Field& known : fields) names.emplace_back(known.name);
      json_.Reject("unknown key ", Quote(name), ". ", Suggest(name, names), " A body looks like ",
                   example, ".");
    }
    if (Trim(given.value().raw_json_token()) == "null") continue;
    if (field == fields.end()) {  // There is one model, but many clients name the one they want.
      field_ = "model";
      ReadText(given.value());
      continue;
    }
    if (uses[field - fields.begin()]++ > 0)
      json_.Reject("the key ", Quote(name), " appears twice. Keep one.");
    field_ = field->name;
    field->read(given.value());
  }
  if (json_.has_more_text()) json_.Reject("more text follows the JSON object. Send one object.");
  for (const Field& field : fields) {
    if (field.is_required && uses[&field - fields.begin()] == 0)
      json_.Reject("it has no ", Quote(field.name), ". A body looks like ", example, ".");
  }
}

void RequestParser::ReadArray(Value& value, std::string_view need,
                              const std::function<void(Value&)>& read) {
  if (!value.raw_json_token().starts_with('[')) RejectValue(value, need);
  for (auto result : json_.Checked(value.get_array())) {
    if (++row_ > limits_.most_rows) {
      throw TooLarge(Cat(kRequestName, ": ", Quote(field_), " is over the limit of ",
                         Count(limits_.most_rows, "row"),
                         ". Send fewer at a time, or start the server with a larger --max_rows."));
    }
    Value item = json_.Checked(std::move(result));
    read(item);
  }
  row_ = 0;
}

std::vector<std::string> RequestParser::ReadList(Value& value,
                                                 std::string (RequestParser::*read)(Value&)) {
  std::vector<std::string> items;
  ReadArray(value, "an array of strings",
            [&](Value& item) { items.push_back((this->*read)(item)); });
  return items;
}

std::string RequestParser::ReadText(Value& value) {
  if (!value.raw_json_token().starts_with('"'))
    RejectValue(value,
                field_ == "input"
                    ? "a string. The model has its own tokenizer, so send text and not token ids"
                    : "a string");
  return std::string(json_.ScalarOf(value));
}

std::string RequestParser::ReadId(Value& value) {
  const std::string_view token = value.raw_json_token();
  if (token.starts_with('[') || token.starts_with('{') || token.starts_with("null"))
    RejectValue(value, "an id, as a string or a number");
  std::string id(json_.ScalarOf(value));
  if (id.find('\0') != std::string::npos)
    json_.Reject("the id ", Quote(id), " has a NUL character. Remove it.");
  return id;
}

int64_t RequestParser::ReadCount(Value& value) {
  const double count = Parse<double>(Trim(value.raw_json_token())).value_or(0);
  if (!(count >= 1) || count != std::floor(count)) RejectValue(value, "a whole number, 1 or more");
  return static_cast<int64_t>(std::min<double>(count, std::numeric_limits<int>::max()));
}

int RequestParser::ReadTopK(Value& value) {
  const int64_t count = ReadCount(value);
  if (count > ServeLimits::kMostTopK)
    throw TooLarge(Cat(kRequestName, ": \"top_k\" is over the limit of ", ServeLimits::kMostTopK,
                       ". Ask for fewer."));
  return static_cast<int>(count);
}

PredictRequest RequestParser::ReadPredict(std::string& body, const RowFormat& format) {
  PredictRequest request;
  RowParser rows(format, json_);
  const auto read_rows = [&](Value& value) {
    ReadArray(value, "an array of objects", [&](Value& row) { rows.Add(row); });
  };
  ReadFields(body, R"({"rows": [{"column": value}]})",
             {{"rows", read_rows, /*is_required=*/true},
              {"top_k", [&](Value& value) { request.top_k = ReadTopK(value); }}});
  request.rows = rows.Finish();
  return request;
}

RecommendRequest RequestParser::ReadRecommend(std::string& body, const RowFormat& user_format) {
  RecommendRequest request;
  const auto read_user = [&](Value& value) {
    if (value.raw_json_token().starts_with('{')) {
      RowParser rows(user_format, json_);
      rows.Add(value);
      request.user = rows.Finish();
    } else {
      request.user = Table{.path = kRequestName, .num_rows = 1};
      request.user->AddRepeated(user_format.keys()[0].name, ReadId(value));
    }
  };
  const auto ids = [&](Value& value) { return ReadList(value, &RequestParser::ReadId); };
  ReadFields(body, R"({"user": "ann", "history": ["tea"], "top_k": 10})",
             {{"user", read_user},
              {"history", [&](Value& value) { request.history = ids(value); }},
              {"exclude", [&](Value& value) { request.exclude = ids(value); }},
              {"only", [&](Value& value) { request.only = ids(value); }},
              {"top_k", [&](Value& value) { request.top_k = ReadTopK(value); }}});
  return request;
}

EmbeddingsRequest RequestParser::ReadEmbeddings(std::string& body) {
  EmbeddingsRequest request;
  const auto read_input = [&](Value& value) {
    request.texts = value.raw_json_token().starts_with('[')
                        ? ReadList(value, &RequestParser::ReadText)
                        : std::vector{ReadText(value)};
    if (request.texts.empty()) json_.Reject("\"input\" is empty, but needs at least one text.");
  };
  const auto is_second = [&](Value& value, std::string_view first, std::string_view second) {
    const std::string text = ReadText(value);
    if (text != first && text != second)
      json_.Reject(Quote(field_), " is ", Quote(text), ", but needs to be ", Quote(first), " or ",
                   Quote(second), ".");
    return text == second;
  };
  ReadFields(body, R"({"input": ["some text"]})",
             {{"input", read_input, /*is_required=*/true},
              {"input_type",
               [&](Value& value) {
                 request.side =
                     is_second(value, "query", "document") ? Side::kDocument : Side::kQuery;
               }},
              {"encoding_format",
               [&](Value& value) { request.in_base64 = is_second(value, "float", "base64"); }},
              {"dimensions",
               [&](Value& value) { request.dimensions = static_cast<int>(ReadCount(value)); }},
              {"model", [&](Value& value) { request.model = ReadText(value); }},
              {"user", [&](Value& value) { ReadText(value); }}});
  return request;
}

RerankRequest RequestParser::ReadRerank(std::string& body) {
  RerankRequest request;
  const auto read_flag = [&](Value& value) {
    if (value.get_bool().get(request.returns_text) != simdjson::SUCCESS)
      RejectValue(value, "true or false");
  };
  ReadFields(
      body, R"({"query": "a question", "texts": ["an answer"]})",
      {{"query", [&](Value& value) { request.query = ReadText(value); }, /*is_required=*/true},
       {"texts", [&](Value& value) { request.texts = ReadList(value, &RequestParser::ReadText); },
        /*is_required=*/true},
       {"top_k", [&](Value& value) { request.top_k = ReadTopK(value); }},
       {"return_text", read_flag}});
  return request;
}

}  // namespace paddle_mini
