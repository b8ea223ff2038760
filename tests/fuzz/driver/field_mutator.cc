#include "tests/fuzz/driver/field_mutator.h"

#include <google/protobuf/text_format.h>

#include "data/features/encoder.h"
#include "data/reader.h"
#include "math/random.h"
#include "paddle_mini/config/first_error.h"
#include "trainer/evaluator.h"

namespace paddle_mini::fuzz {
namespace {

namespace pb = google::protobuf;

constexpr const char* kNumbers[] = {
    "0",          "1",          "2",           "3",          "4",
    "7",          "64",         "1000",        "-1",         "-2",
    "0.5",        "1e-40",      "1e38",        "nan",        "inf",
    "true",       "false",      "65536",       "46341",      "1073741823",
    "1073741824", "2147483647", "-2147483648", "4294967296", "9223372036854775807"};

// Everything that a config can name.
const std::vector<std::string>& Words() {
  static const std::vector<std::string> kWords = [] {
    std::vector<std::string> words = {"", "softmax", "sigmoid", "relu", "sequence_softmax"};
    for (const auto& types : {LayerRegistry::Types(), EncoderRegistry::Types(),
                              ReaderRegistry::Types(), Registry<EvaluatorSpec>::Types()})
      words.insert(words.end(), types.begin(), types.end());
    for (const std::string& type : LayerRegistry::Types()) {
      for (const OptionSpec& option : LayerRegistry::Find(type, "").options) {
        words.push_back(option.name);
        words.insert(words.end(), option.choices.begin(), option.choices.end());
      }
    }
    return words;
  }();
  return kWords;
}

struct Contents {
  std::vector<pb::Message*> messages;
  std::vector<std::string> texts = {""};

  void Add(pb::Message& message) {
    messages.push_back(&message);
    const pb::Reflection& reflection = *message.GetReflection();
    std::vector<const pb::FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const pb::FieldDescriptor* field : fields) {
      const bool is_text = field->cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING;
      if (!field->is_repeated()) {
        if (field->message_type()) Add(*reflection.MutableMessage(&message, field));
        if (is_text) texts.push_back(reflection.GetString(message, field));
      }
      for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
        if (field->message_type()) Add(*reflection.MutableRepeatedMessage(&message, field, i));
        if (is_text) texts.push_back(reflection.GetRepeatedString(message, field, i));
      }
    }
  }
};

const auto& AnyOf(const auto& items, Random& random) {
  return items[random.Below(static_cast<int>(std::size(items)))];
}

// Sets the field, or adds to it if it is repeated.
void Put(pb::Message& message, const pb::FieldDescriptor* field, const Contents& contents,
         Random& random) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::string value = AnyOf(kNumbers, random);
  if (field->message_type()) {
    const pb::Message& model = *AnyOf(contents.messages, random);
    const std::string copy =
        model.GetDescriptor() == field->message_type() ? model.SerializeAsString() : "";
    (field->is_repeated() ? reflection.AddMessage(&message, field)
                          : reflection.MutableMessage(&message, field))
        ->MergeFromString(copy);
    return;
  }
  if (field->cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING) {
    if (random.Below(4) > 0) value = AnyOf(random.Below(2) == 0 ? contents.texts : Words(), random);
    return field->is_repeated() ? reflection.AddString(&message, field, value)
                                : reflection.SetString(&message, field, value);
  }
  FirstError quiet;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&quiet);
  while (!parser.ParseFieldValueFromString(value, field, &message)) value = AnyOf(kNumbers, random);
}

}  // namespace

void MutateField(pb::Message& root, uint64_t key) {
  Random random(key);
  Contents contents;
  contents.Add(root);
  pb::Message& message = *AnyOf(contents.messages, random);
  const pb::Reflection& reflection = *message.GetReflection();
  const pb::Descriptor& type = *message.GetDescriptor();
  std::vector<const pb::FieldDescriptor*> present;
  reflection.ListFields(message, &present);
  const pb::FieldDescriptor* field = present.empty() || random.Below(4) == 0
                                         ? type.field(random.Below(type.field_count()))
                                         : AnyOf(present, random);
  if (random.Below(8) == 0) return reflection.ClearField(&message, field);
  const bool removes = field->is_repeated() && random.Below(3) > 0;
  if (!removes || random.Below(2) == 0) Put(message, field, contents, random);
  if (!removes || reflection.FieldSize(message, field) == 0) return;
  const int size = reflection.FieldSize(message, field);
  reflection.SwapElements(&message, field, random.Below(size), size - 1);
  reflection.RemoveLast(&message, field);
}

}  // namespace paddle_mini::fuzz
