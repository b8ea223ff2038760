# Writes a source file that holds the descriptor set INPUT, as proto/commented_schema.h declares.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${digits})
file(WRITE ${OUTPUT} "#include <string_view>
namespace paddle_mini {
std::string_view CommentedSchema() {
  static constexpr char kBytes[] = \"${escaped}\";
  return {kBytes, sizeof kBytes - 1};
}
}
")
