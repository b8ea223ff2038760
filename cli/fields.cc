// The verb `fields`: the reference of config fields, made from the comments in the schema.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "proto/commented_schema.h"

namespace paddle_mini {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

std::string CommentOf(const auto& described) {
  google::protobuf::SourceLocation location;
  described.GetSourceLocation(&location);
  return location.leading_comments + location.trailing_comments;
}

bool IsLegacyOnly(const FieldDescriptor& field) { return Trim(CommentOf(field)) == "Legacy only."; }

// Text that Markdown would take for a tag or for emphasis is set as code.
std::string AsMarkdown(std::string_view word) {
  const size_t end = word.find_last_not_of(".,;:") + 1;
  const bool is_markup =
      word.size() > 1 && word.find_first_of("<*") != word.npos && word.find('`') == word.npos;
  return is_markup ? Cat("`", word.substr(0, end), "`", word.substr(end)) : Cat(word);
}

// Indented lines, such as a table of formulas, are kept as they are.
std::string Paragraphs(std::string start, std::string_view comment, const std::string& indent) {
  std::string text, prose = std::move(start);
  bool is_in_code = false;
  for (const std::string_view line : Split(comment, '\n')) {
    if (Trim(line).empty()) continue;
    const bool is_code = line.starts_with("   ");
    if (is_code && !is_in_code)
      text += Cat(WrapLine(std::exchange(prose, ""), indent), indent, "```text\n");
    if (is_in_code && !is_code) text += Cat(indent, "```\n", indent);
    is_in_code = is_code;
    if (is_code) {
      text += Cat(indent, line.substr(3), "\n");
      continue;
    }
    for (const std::string_view word : Split(Trim(line), ' '))
      prose += Cat(prose.empty() ? "" : " ", AsMarkdown(word));
  }
  return text + (is_in_code ? indent + "```\n" : WrapLine(prose, indent));
}

std::string TypeOf(const FieldDescriptor& field) {
  if (const Descriptor* message = field.message_type())
    return Cat("[", message->name(), "](#", LowerCase(message->name()), ")");
  if (const auto* choices = field.enum_type()) {
    std::vector<std::string> names(choices->value_count());
    for (int i = 0; i < choices->value_count(); ++i)
      names[i] = Cat("`", choices->value(i)->name(), "`");
    return Join(names, " or ");
  }
  const FieldDescriptor::CppType type = field.cpp_type();
  return type == FieldDescriptor::CPPTYPE_STRING ? "string"
         : type == FieldDescriptor::CPPTYPE_BOOL ? "true or false"
         : type == FieldDescriptor::CPPTYPE_FLOAT || type == FieldDescriptor::CPPTYPE_DOUBLE
             ? "number"
             : "integer";
}

std::string DescribeField(const FieldDescriptor& field) {
  google::protobuf::FieldDescriptorProto declared;
  field.CopyTo(&declared);
  std::string text = Paragraphs(
      Cat("- `", field.name(), "` (", TypeOf(field), field.is_repeated() ? ", repeated" : "",
          declared.default_value().empty() ? "" : Cat(", default `", declared.default_value(), "`"),
          ")."),
      CommentOf(field), "  ");
  for (int i = 0; field.enum_type() && i < field.enum_type()->value_count(); ++i) {
    const auto& choice = *field.enum_type()->value(i);
    text += "  " + Paragraphs(Cat("- `", choice.name(), "`:"), CommentOf(choice), "    ");
  }
  return text;
}

std::string DescribeMessage(const Descriptor& message) {
  std::string text =
      Cat("## ", message.name(), "\n\n", Paragraphs("", CommentOf(message), ""), "\n");
  std::vector<std::string> legacy;
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor& field = *message.field(i);
    IsLegacyOnly(field) ? legacy.push_back(Cat("`", field.name(), "`"))
                        : void(text += DescribeField(field));
  }
  return legacy.empty() ? text
                        : text + "\n" + WrapLine(Cat("Legacy only: ", Join(legacy, ", "), "."));
}

// Those that a config can use, outermost first.
std::vector<const Descriptor*> ConfigMessages(google::protobuf::DescriptorPool& pool) {
  google::protobuf::FileDescriptorSet files;
  if (!files.ParseFromString(std::string(CommentedSchema()))) throw std::bad_alloc();
  for (const auto& file : files.file()) pool.BuildFile(file);
  std::vector<const Descriptor*> messages = {
      pool.FindMessageTypeByName("paddle_mini.TrainerConfig")};
  for (size_t next = 0; next < messages.size(); ++next) {
    for (int i = 0; i < messages[next]->field_count(); ++i) {
      const FieldDescriptor& field = *messages[next]->field(i);
      if (field.message_type() && !IsLegacyOnly(field) &&
          std::ranges::count(messages, field.message_type()) == 0)
        messages.push_back(field.message_type());
    }
  }
  return messages;
}

std::string DescribeNamed(std::span<const Descriptor* const> messages, const std::string& name) {
  std::vector<std::string> found, names;
  for (const Descriptor* message : messages) {
    if (message->name() == name) return DescribeMessage(*message);
    for (int i = 0; i < message->field_count(); ++i) {
      names.emplace_back(message->field(i)->name());
      if (names.back() == name)
        found.push_back(Cat("In ", message->name(), ":\n", DescribeField(*message->field(i))));
    }
  }
  if (!found.empty()) return Join(found, "\n");
  const std::string* nearest = NearestName(name, names);
  Fail("no config field is named ", Quote(name), ". ",
       nearest ? Cat("Did you mean ", Quote(*nearest), "?")
               : "`paddle_mini fields` lists them, and `paddle_mini layers TYPE` lists a layer's "
                 "options.");
}

}  // namespace

int FieldsVerb(const Arguments& arguments) {
  google::protobuf::DescriptorPool pool;
  const std::vector<const Descriptor*> messages = ConfigMessages(pool);
  if (!arguments.words.empty()) {
    std::cout << DescribeNamed(messages, arguments.words[0]);
    return 0;
  }
  std::cout
      << "# Config fields\n\n"
      << WrapLine(
             "This page lists every field of a config. `paddle_mini fields` generates it from the "
             "schema, and `paddle_mini fields NAME` prints one entry. [configs.md](configs.md) "
             "explains how the fields work together, and [layers.md](layers.md) has each layer's "
             "options. A field marked \"legacy only\" exists so that the configs of [legacy "
             "PaddlePaddle](legacy.md) parse. It has no effect, and most are refused if you set "
             "them.");
  for (const Descriptor* message : messages) std::cout << '\n' << DescribeMessage(*message);
  return 0;
}

}  // namespace paddle_mini
