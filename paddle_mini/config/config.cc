#include "paddle_mini/config/config.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <filesystem>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/config/first_error.h"

namespace paddle_mini {
namespace {

namespace pb = google::protobuf;

// The parser reports the token after the one at fault, which may be on a later line.
int LineOf(std::string_view token, const FirstError& error, std::string_view text) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  int line = std::min<int>(error.line, lines.size());
  while (line > 1 && lines[line - 1].find(token) == std::string_view::npos) --line;
  return line;
}

// What a field of this name, anywhere in the schema, may be set to.
std::vector<std::string> EnumValues(const pb::Descriptor& type, std::string_view name, int depth) {
  std::vector<std::string> values;
  for (int i = 0; i < type.field_count() && values.empty(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    if (field.enum_type() && field.name() == name) values = ValueNames(*field.enum_type());
    if (field.message_type() && depth > 0)
      values = EnumValues(*field.message_type(), name, depth - 1);
  }
  return values;
}

// Protobuf's message, or a better one for the common mistakes.
std::string Explain(const FirstError& error, std::string_view text, const std::string& name) {
  const std::vector<std::string_view> parts = Split(error.message, '"');
  if (parts.size() == 5 && parts[2] == " has no field named ") {
    const pb::Descriptor& type =
        *pb::DescriptorPool::generated_pool()->FindMessageTypeByName(std::string(parts[1]));
    return Cat(name, ":", LineOf(parts[3], error, text), ": ", type.name(), " has no field ",
               Quote(parts[3]), ". ", Suggest(parts[3], FieldNames(type)));
  }
  if (parts.size() == 5 && parts[0] == "Unknown enumeration value of ") {
    return Cat(name, ":", LineOf(parts[1], error, text), ": ", parts[3], " cannot be ",
               Quote(parts[1]), ". ",
               Suggest(parts[1], EnumValues(*TrainerConfig::descriptor(), parts[3], 4)));
  }
  const std::string where = Cat(name, ":", error.line, ": ");
  if (text.find('\0') != std::string_view::npos)
    return where + "found a zero byte, but needs UTF-8 text or a binary config. Save it as UTF-8.";
  if (error.message.starts_with("Interpreting non ascii")) {
    return where +
           "found a character that is not ASCII outside quotes. Look for curly quotes, "
           "dashes or no-break spaces, and type them plainly.";
  }
  if (error.message.starts_with("Expected identifier, got: ") && error.message.ends_with(' '))
    return where + "the file ends inside a section. Close each { with }.";
  return Cat(where, error.message, error.message.ends_with('.') ? "" : ".",
             " A config is protobuf text, such as: layers { name: \"x\" size: 3 }");
}

void MapLines(const pb::Message& message, const pb::TextFormat::ParseInfoTree& tree,
              const std::string& prefix, const std::string& file, SourceMap& source) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      const int index = field->is_repeated() ? i : -1;
      const std::string name = Cat(prefix, field->name());
      const std::string path = index < 0 ? name : Cat(name, "[", i, "]");
      if (const int line = tree.GetLocation(field, index).line; line >= 0) {
        source.Set(path, Cat(file, ":", line + 1));
        if (index == 0) source.Set(name, Cat(file, ":", line + 1));
      }
      if (field->message_type() == nullptr) continue;
      MapLines(index < 0 ? reflection.GetMessage(message, field)
                         : reflection.GetRepeatedMessage(message, field, i),
               *tree.GetTreeForNested(field, index), path + ".", file, source);
    }
  }
}

// The parser would read a file whose lines end in a bare CR as one line, and so as one comment.
std::string WithNewlines(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

bool ParseText(const std::string& text, const std::string& name, const std::string& prefix,
               pb::Message& message, SourceMap& source, FirstError& error) {
  pb::TextFormat::ParseInfoTree tree;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(&tree);
  parser.SetRecursionLimit(32);
  if (!parser.ParseFromString(WithNewlines(text), &message)) return false;
  MapLines(message, tree, prefix, name, source);
  return true;
}

// Binary has no names to go by, but either message read as the other has no layers.
bool ParseBinary(const std::string& bytes, TrainerConfig& config) {
  if (config.ParseFromString(bytes) && config.model_config().layers_size() > 0) return true;
  config.Clear();
  return config.mutable_model_config()->ParseFromString(bytes) &&
         config.model_config().layers_size() > 0;
}

}  // namespace

Config ParseConfig(const std::string& contents, const std::string& name) {
  Config config{.source = SourceMap(name)};
  FirstError whole, bare;
  if (ParseText(contents, name, "", config.proto, config.source, whole)) return config;
  config.proto.Clear();
  if (ParseText(contents, name, "model_config.", *config.proto.mutable_model_config(),
                config.source, bare)) {
    return config;
  }
  if (ParseBinary(contents, config.proto)) return config;
  // The reading that got further is the one that was meant.
  const bool is_bare = std::tie(bare.line, bare.column) > std::tie(whole.line, whole.column);
  throw Error(Explain(is_bare ? bare : whole, WithNewlines(contents), name));
}

bool IsFileList(const std::string& name) {
  std::error_code ignored;
  return name.find(',') != std::string::npos && !std::filesystem::exists(name, ignored);
}

Config ReadConfig(const std::string& path) {
  Config config = ParseConfig(ReadSmallFile(path, "config"), path);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const auto beside_config = [&](const std::string& file) { return (folder / file).string(); };
  for (ParameterConfig& parameter : *config.proto.mutable_model_config()->mutable_parameters()) {
    if (!parameter.initial_file().empty())
      parameter.set_initial_file(beside_config(parameter.initial_file()));
  }
  if (!config.proto.pretrained().empty())
    config.proto.set_pretrained(beside_config(config.proto.pretrained()));
  if (!config.proto.has_data_config()) return config;
  DataConfig& data = *config.proto.mutable_data_config();
  const auto each_beside_config = [&](const std::string& name) {
    if (name == "-") return name;
    if (name.find(',') == std::string::npos || !IsFileList(beside_config(name)))
      return beside_config(name);
    std::vector<std::string> files;
    for (const std::string_view file : Split(name, ',')) {
      const std::string own(Trim(file));
      // The second of a pair of files, such as IDX's labels, may be named from the first's folder.
      std::error_code ignored;
      const bool is_partner =
          files.size() == 1 && !std::filesystem::exists(beside_config(own), ignored) &&
          std::filesystem::exists(std::filesystem::path(files[0]).parent_path() / own, ignored);
      if (!own.empty()) files.push_back(is_partner ? own : beside_config(own));
    }
    return Join(files, ",");
  };
  if (!data.train_data().empty()) data.set_train_data(each_beside_config(data.train_data()));
  if (!data.valid_data().empty()) data.set_valid_data(each_beside_config(data.valid_data()));
  if (!data.test_data().empty()) data.set_test_data(each_beside_config(data.test_data()));
  if (!data.user_data().empty()) data.set_user_data(each_beside_config(data.user_data()));
  if (!data.item_data().empty()) data.set_item_data(each_beside_config(data.item_data()));
  for (FeedConfig& feed : *data.mutable_feeds()) {
    if (!feed.vocabulary_file().empty())
      feed.set_vocabulary_file(beside_config(feed.vocabulary_file()));
  }
  return config;
}

std::vector<std::string> ChangedFields(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  const pb::Message& blank = *reflection.GetMessageFactory()->GetPrototype(message.GetDescriptor());
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  std::vector<std::string> changed;
  for (const pb::FieldDescriptor* field : fields) {
    if (!field->is_repeated() && field->message_type() == nullptr) {
      std::string value, default_value;
      pb::TextFormat::PrintFieldValueToString(message, field, -1, &value);
      pb::TextFormat::PrintFieldValueToString(blank, field, -1, &default_value);
      if (value == default_value) continue;
    }
    changed.emplace_back(field->name());
  }
  return changed;
}

std::vector<std::string> ValueNames(const pb::EnumDescriptor& type) {
  std::vector<std::string> names;
  names.reserve(type.value_count());
  for (int i = 0; i < type.value_count(); ++i) names.emplace_back(type.value(i)->name());
  return names;
}

std::vector<std::string> FieldNames(const pb::Descriptor& type) {
  std::vector<std::string> names;
  names.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names.emplace_back(type.field(i)->name());
  return names;
}

}  // namespace paddle_mini
