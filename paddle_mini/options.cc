#include "paddle_mini/options.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>

#include "paddle_mini/base/error.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

namespace pb = google::protobuf;

std::optional<std::string> FieldText(const pb::Message& config, const std::string& name) {
  const pb::FieldDescriptor* field = config.GetDescriptor()->FindFieldByName(name);
  const pb::Reflection& reflection = *config.GetReflection();
  if (!field || field->is_repeated() || !reflection.HasField(config, field)) return std::nullopt;
  if (field->type() == pb::FieldDescriptor::TYPE_STRING) return reflection.GetString(config, field);
  std::string text;
  pb::TextFormat::PrintFieldValueToString(config, field, -1, &text);
  return text;
}

// What the option needs, if `value` is not that.
std::string Unmet(const OptionSpec& spec, const std::string& value) {
  switch (spec.type) {
    case OptionType::kNumber:
      return std::isfinite(Parse<float>(value).value_or(NAN)) ? "" : "a finite number.";
    case OptionType::kInteger:
      return Parse<int>(value) ? "" : "a whole number below 2^31.";
    case OptionType::kFlag:
      return value == "true" || value == "false" ? "" : "true or false.";
    case OptionType::kText:
      if (spec.choices.empty() || std::ranges::count(spec.choices, value) > 0) return "";
      return "one of its allowed values. " + Suggest(value, spec.choices);
  }
  return "";
}

}  // namespace

Options::Options(const std::vector<OptionSpec>& specs, const pb::Message& config,
                 const Blame& blame) {
  std::vector<std::string> names;
  const auto set = [&](const OptionSpec& spec, const std::string& value, const std::string& field) {
    if (const std::string need = Unmet(spec, value); !need.empty()) {
      Fail(blame(field), spec.name, " is ", Quote(value), ", but needs ", need);
    }
    if (!values_.emplace(spec.name, value).second) {
      Fail(blame(field), spec.name, " is set twice. Keep one.");
    }
  };
  for (const OptionSpec& spec : specs) {
    names.push_back(spec.name);
    if (const auto value = FieldText(config, spec.name)) set(spec, *value, spec.name);
  }
  const pb::FieldDescriptor* list = config.GetDescriptor()->FindFieldByName("options");
  for (int i = 0; i < config.GetReflection()->FieldSize(config, list); ++i) {
    const auto& option =
        static_cast<const Option&>(config.GetReflection()->GetRepeatedMessage(config, list, i));
    const std::string field = Cat("options[", i, "]");
    const auto spec = std::ranges::find(specs, option.key(), &OptionSpec::name);
    if (spec == specs.end()) {
      Fail(blame(field), "it has no option ", Quote(option.key()), ". ",
           Suggest(option.key(), names));
    }
    set(*spec, option.value(), field);
  }
  for (const OptionSpec& spec : specs) values_.emplace(spec.name, spec.default_value);
}

const std::string& Options::Text(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) {
    Fail("the option ", Quote(name), " is read but not declared. Add it to the registration.");
  }
  return found->second;
}

float Options::Number(const std::string& name) const { return Parse<float>(Text(name)).value(); }

int Options::Integer(const std::string& name) const { return Parse<int>(Text(name)).value(); }

}  // namespace paddle_mini
