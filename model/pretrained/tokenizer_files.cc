#include "model/pretrained/tokenizer_files.h"

#include <algorithm>
#include <filesystem>

#include "model/pretrained/json_node.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {
namespace {

void RequireText(const JsonNode& node, const std::string& wanted) {
  if (node.Text("") != wanted)
    node.Reject(Quote(wanted) + ", as only BERT's tokenizer is supported");
}

class TokenizerReader {
 public:
  TokenizerReader(const std::string& folder, int rows)
      : folder_(folder),
        rows_(rows),
        settings_(JsonNode::ReadIfThere(folder_ / "tokenizer_config.json")) {}

  WordPieceConfig Read() {
    const JsonNode whole = JsonNode::ReadIfThere(folder_ / "tokenizer.json");
    if (whole) {
      ReadWhole(whole);
    } else {
      ReadSeparateFiles();
    }
    for (int id = 0; id < rows_; ++id) config_.add_token(UnusedToken(id));
    for (const auto& [token, id] : ids_) config_.set_token(id, token);
    for (const std::string& token :
         {config_.unknown_token(), config_.first_token(), config_.separator_token()}) {
      if (!ids_.contains(token) || config_.token(ids_[token]) != token)
        Fail(folder_.string(), ": its vocabulary lacks the token ", Quote(token),
             ". Download it again.");
    }
    return std::move(config_);
  }

 private:
  void Put(const std::string& token, int64_t id, const std::string& file) {
    if (id >= rows_) {
      Fail(file, ": the token ", Quote(token), " has the id ", id,
           ", but config.json has a vocab_size of ", rows_,
           ". Check that both files come from the same model.");
    }
    ids_[token] = static_cast<int>(id);
  }

  void EndPieces() {
    int last = -1;
    for (const auto& [token, id] : ids_) last = std::max(last, id);
    config_.set_num_pieces(last + 1);
  }

  void AddWholeToken(const JsonNode& token, int64_t id) {
    if (token["single_word"].Flag(false)) token["single_word"].Reject("false");
    const std::string text = token["content"].Text();
    Put(text, id, token.file());
    AddWholeToken(text, token["normalized"].Flag(!token["special"].Flag(false)));
  }

  void AddWholeToken(const std::string& text, bool is_normalized) {
    if (std::ranges::count(config_.verbatim_token(), text) +
            std::ranges::count(config_.normalized_token(), text) >
        0)
      return;
    is_normalized ? config_.add_normalized_token(text) : config_.add_verbatim_token(text);
  }

  void ReadMarkers(const JsonNode& processor) {
    const auto first_text = [](const JsonNode& list) {
      if (list.Items().empty()) list.Reject("a token and its id");
      return list.Items()[0].Text();
    };
    if (processor["type"].Text("") == "BertProcessing") {
      config_.set_first_token(first_text(processor["cls"]));
      config_.set_separator_token(first_text(processor["sep"]));
      return;
    }
    RequireText(processor["type"], "TemplateProcessing");
    const std::vector<JsonNode> single = processor["single"].Items();
    if (single.size() != 3)
      processor["single"].Reject("a token, the text and a token, as BERT's is");
    config_.set_first_token(single[0]["SpecialToken"]["id"].Text());
    config_.set_separator_token(single[2]["SpecialToken"]["id"].Text());
  }

  void ReadNormalizer(const JsonNode& normalizer, const JsonNode& settings) {
    const auto flag = [&](const char* setting, const char* own, bool usual) {
      return settings[setting].Flag(normalizer[own].Flag(usual));
    };
    config_.set_lowercase(flag("do_lower_case", "lowercase", true));
    config_.set_strip_accents(flag("strip_accents", "strip_accents", config_.lowercase()));
    config_.set_split_ideographs(flag("tokenize_chinese_chars", "handle_chinese_chars", true));
    config_.set_clean_text(normalizer["clean_text"].Flag(true));
  }

  void ReadWhole(const JsonNode& file) {
    const JsonNode model = file["model"], normalizer = file["normalizer"];
    if (model["type"]) RequireText(model["type"], "WordPiece");
    RequireText(normalizer["type"], "BertNormalizer");
    RequireText(file["pre_tokenizer"]["type"], "BertPreTokenizer");
    ReadMarkers(file["post_processor"]);
    // transformers lets a BERT tokenizer's settings overrule tokenizer.json.
    const bool is_bert = settings_["tokenizer_class"].Text("Bert").starts_with("Bert");
    ReadNormalizer(normalizer, is_bert ? settings_ : JsonNode());
    config_.set_unknown_token(model["unk_token"].Text());
    config_.set_continuation(model["continuing_subword_prefix"].Text("##"));
    config_.set_max_word_length(
        static_cast<int>(model["max_input_chars_per_word"].Integer(1, 10'000, 100)));
    for (const auto& [token, id] : model["vocab"].Fields())
      Put(token, id.Integer(0, INT32_MAX), file.file());
    EndPieces();
    for (const JsonNode& token : file["added_tokens"].Items())
      AddWholeToken(token, token["id"].Integer(0, INT32_MAX));
  }

  void ReadSeparateFiles() {
    const std::string path = folder_ / "vocab.txt";
    if (std::error_code ignored; !std::filesystem::exists(path, ignored))
      Fail(folder_.string(),
           ": it has neither tokenizer.json nor vocab.txt. Download one of them too.");
    const std::string text = ReadSmallFile(path, "vocabulary");
    std::vector<std::string_view> lines = Split(WithoutByteOrderMark(text), '\n');
    if (lines.back().empty()) lines.pop_back();
    // A table may be padded with a few rows that no token has.
    if (static_cast<double>(lines.size()) < 0.9 * rows_) {
      Fail(path, ": it has ", Count(std::ssize(lines), "token"),
           ", but config.json has a vocab_size of ", rows_,
           ". It may be cut short, so download it again.");
    }
    for (size_t id = 0; id < lines.size(); ++id)
      Put(std::string(Trim(lines[id])), static_cast<int64_t>(id), path);
    EndPieces();

    if (const JsonNode type = settings_["tokenizer_class"];
        type && type.Text() != "BertTokenizerFast")
      RequireText(type, "BertTokenizer");
    ReadNormalizer({}, settings_);
    for (const auto& [id, token] : settings_["added_tokens_decoder"].Fields())
      AddWholeToken(token, paddle_mini::Parse<uint32_t>(id).value_or(INT32_MAX));
    const auto special = [&](const std::string& key, const std::string& usual) {
      const JsonNode given = settings_[key];
      std::string token = given && !given.is_text() ? given["content"].Text() : given.Text(usual);
      if (ids_.contains(token)) AddWholeToken(token, /*is_normalized=*/false);
      return token;
    };
    config_.set_unknown_token(special("unk_token", "[UNK]"));
    config_.set_first_token(special("cls_token", "[CLS]"));
    config_.set_separator_token(special("sep_token", "[SEP]"));
    special("pad_token", "[PAD]");
    special("mask_token", "[MASK]");
    for (const auto& [token, id] : JsonNode::ReadIfThere(folder_ / "added_tokens.json").Fields()) {
      Put(token, id.Integer(0, INT32_MAX), id.file());
      AddWholeToken(token, /*is_normalized=*/true);
    }
  }

  const std::filesystem::path folder_;
  const int rows_;
  const JsonNode settings_;
  std::map<std::string, int> ids_;
  WordPieceConfig config_;
};

const char* JsonFlag(bool flag) { return flag ? "true" : "false"; }

int IdOfToken(const WordPieceConfig& tokenizer, const std::string& token) {
  return static_cast<int>(std::ranges::find(tokenizer.token(), token) - tokenizer.token().begin());
}

}  // namespace

std::string UnusedToken(int id) { return Cat("[unused row ", id, "]"); }

WordPieceConfig ReadTokenizerFiles(const std::string& folder, int rows) {
  return TokenizerReader(folder, rows).Read();
}

std::string TokenizerJson(const WordPieceConfig& tokenizer, int max_length) {
  std::vector<std::string> pieces, added;
  for (int id = 0; id < tokenizer.token_size(); ++id) {
    const std::string& token = tokenizer.token(id);
    if (!tokenizer.has_num_pieces() || id < tokenizer.num_pieces())
      pieces.push_back(Cat(Json(token), ": ", id));
    const bool is_normalized = std::ranges::count(tokenizer.normalized_token(), token) > 0;
    if (!is_normalized && std::ranges::count(tokenizer.verbatim_token(), token) == 0) continue;
    added.push_back(
        Cat(R"({"id": )", id, R"(, "content": )", Json(token),
            R"(, "single_word": false, "lstrip": false, "rstrip": false, "normalized": )",
            JsonFlag(is_normalized), R"(, "special": )", JsonFlag(!is_normalized), "}"));
  }
  const auto marker = [&](const std::string& token) {
    return Cat("[", Json(token), ", ", IdOfToken(tokenizer, token), "]");
  };
  const std::string truncation =
      max_length == 0
          ? "null"
          : Cat(R"({"direction": "Right", "strategy": "LongestFirst", "stride": 0, "max_length": )",
                max_length, "}");
  return Cat(
      R"({"version": "1.0", "truncation": )", truncation, R"(, "padding": null, "added_tokens": [)",
      Join(added, ", "), R"(], "normalizer": {"type": "BertNormalizer", "clean_text": )",
      JsonFlag(tokenizer.clean_text()), R"(, "handle_chinese_chars": )",
      JsonFlag(tokenizer.split_ideographs()), R"(, "strip_accents": )",
      JsonFlag(tokenizer.strip_accents()), R"(, "lowercase": )", JsonFlag(tokenizer.lowercase()),
      R"(}, "pre_tokenizer": {"type": "BertPreTokenizer"}, )",
      R"("post_processor": {"type": "BertProcessing", "cls": )", marker(tokenizer.first_token()),
      R"(, "sep": )", marker(tokenizer.separator_token()),
      R"(}, "decoder": {"type": "WordPiece", "cleanup": true, "prefix": )",
      Json(tokenizer.continuation()), R"(}, "model": {"type": "WordPiece", "unk_token": )",
      Json(tokenizer.unknown_token()), R"(, "continuing_subword_prefix": )",
      Json(tokenizer.continuation()), R"(, "max_input_chars_per_word": )",
      tokenizer.max_word_length(), R"(, "vocab": {)", Join(pieces, ", "), "}}}\n");
}

std::string TokenizerConfigJson(const WordPieceConfig& tokenizer, int max_length) {
  // transformers would add a token that is not there, and the table has no row for it.
  const auto or_unknown = [&](const std::string& token) {
    return Json(IdOfToken(tokenizer, token) < tokenizer.token_size() ? token
                                                                     : tokenizer.unknown_token());
  };
  return Cat(R"({"tokenizer_class": "BertTokenizer", "model_max_length": )", max_length,
             R"(, "do_lower_case": )", JsonFlag(tokenizer.lowercase()), R"(, "strip_accents": )",
             JsonFlag(tokenizer.strip_accents()), R"(, "tokenize_chinese_chars": )",
             JsonFlag(tokenizer.split_ideographs()), R"(, "unk_token": )",
             Json(tokenizer.unknown_token()), R"(, "cls_token": )", Json(tokenizer.first_token()),
             R"(, "sep_token": )", Json(tokenizer.separator_token()), R"(, "pad_token": )",
             or_unknown("[PAD]"), R"(, "mask_token": )", or_unknown("[MASK]"), "}\n");
}

}  // namespace paddle_mini
