#pragma once

#include <google/protobuf/io/tokenizer.h>

#include <string>

namespace paddle_mini {

// Keeps the first complaint of protobuf's text parser, which would otherwise print it.
struct FirstError final : google::protobuf::io::ErrorCollector {
  int line = 0;
  int column = 0;
  std::string message;

  void Keep(int at_line, int at_column, std::string text) {
    if (!message.empty()) return;
    line = at_line + 1;
    column = at_column;
    message = std::move(text);
  }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int row, int col, absl::string_view text) override {
    Keep(row, col, std::string(text));
  }
#else
  void AddError(int row, int col, const std::string& text) override { Keep(row, col, text); }
#endif
};

}  // namespace paddle_mini
