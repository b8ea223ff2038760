#include <google/protobuf/text_format.h>

#include <algorithm>

#include "paddle_mini/base/error.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/config/first_error.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

namespace pb = google::protobuf;

// A message that an override can reach, and the ways to write its address.
struct Place {
  pb::Message* message;
  std::string path;                  // In a SourceMap's notation.
  std::vector<std::string> aliases;  // Each ends in a dot, or is empty.
};

std::string NameOf(const pb::Message& message) {
  for (const char* name : {"name", "layer"}) {
    if (const auto* field = message.GetDescriptor()->FindFieldByName(name)) {
      return message.GetReflection()->GetString(message, field);
    }
  }
  return "";
}

// Outer messages come first, so they win where a short path could mean several.
std::vector<Place> ListPlaces(TrainerConfig& config) {
  std::vector<Place> places = {{&config, "", {""}}};
  for (size_t next = 0; next < places.size(); ++next) {
    const Place parent = places[next];
    const pb::Reflection& reflection = *parent.message->GetReflection();
    std::vector<const pb::FieldDescriptor*> fields;
    reflection.ListFields(*parent.message, &fields);
    for (const pb::FieldDescriptor* field : fields) {
      if (field->message_type() == nullptr) continue;
      const auto add = [&](pb::Message* child, const std::vector<std::string>& steps) {
        Place place{child, parent.path + steps[0], {}};
        for (const std::string& alias : parent.aliases) {
          for (const std::string& step : steps) place.aliases.push_back(alias + step);
        }
        places.push_back(std::move(place));
      };
      if (!field->is_repeated()) {
        std::vector<std::string> steps = {Cat(field->name(), ".")};
        if (next == 0) steps.emplace_back();
        add(reflection.MutableMessage(parent.message, field), steps);
        continue;
      }
      for (int i = 0; i < reflection.FieldSize(*parent.message, field); ++i) {
        pb::Message* child = reflection.MutableRepeatedMessage(parent.message, field, i);
        const std::string name = NameOf(*child);
        add(child, {Cat(field->name(), "[", i, "]."), Cat(field->name(), ".", i, "."),
                    Cat(field->name(), ".", name, "."), name + "."});
      }
    }
  }
  return places;
}

bool SetField(pb::Message& message, const pb::FieldDescriptor* field, std::string_view value) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (field->cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING && !value.starts_with('"')) {
    field->is_repeated() ? reflection.AddString(&message, field, std::string(value))
                         : reflection.SetString(&message, field, std::string(value));
    return true;
  }
  FirstError quiet;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&quiet);
  return parser.ParseFieldValueFromString(std::string(value), field, &message);
}

std::string Expected(const pb::FieldDescriptor& field) {
  if (field.enum_type() == nullptr) return Cat("a value of type ", field.type_name());
  return "one of " + Join(ValueNames(*field.enum_type()), ", ");
}

void SetOption(LayerConfig& layer, const std::string& key, std::string_view value) {
  auto& options = *layer.mutable_options();
  const auto found = std::ranges::find(options, key, &Option::key);
  Option& option = found == options.end() ? *layer.add_options() : *found;
  option.set_key(key);
  option.set_value(std::string(value));
}

// "feeds.x." and "parameters.w." may name an entry that the config had no need to write.
void AddNamedEntry(TrainerConfig& config, std::string_view prefix) {
  const auto name_after = [&](std::string_view section, std::string_view list) {
    std::string_view rest = prefix.substr(prefix.starts_with(section) ? section.size() : 0);
    return rest.starts_with(list) && rest.size() > list.size()
               ? std::string(rest.substr(list.size(), rest.size() - list.size() - 1))
               : "";
  };
  const std::string layer = name_after("data_config.", "feeds."),
                    parameter = name_after("model_config.", "parameters.");
  if (!layer.empty() && !Parse<int>(layer) &&
      std::ranges::count(config.data_config().feeds(), layer, &FeedConfig::layer) == 0) {
    config.mutable_data_config()->add_feeds()->set_layer(layer);
  }
  if (!parameter.empty() && !Parse<int>(parameter) &&
      std::ranges::count(config.model_config().parameters(), parameter, &ParameterConfig::name) ==
          0) {
    config.mutable_model_config()->add_parameters()->set_name(parameter);
  }
}

}  // namespace

void Override(Config& config, std::string_view assignment, const std::string& origin) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    Fail(origin, ": found ", Quote(assignment), ", but needs field=value, as in batch_size=64.");
  }
  const std::string_view path = assignment.substr(0, equals), value = assignment.substr(equals + 1);
  const size_t name_start = path.rfind('.') + 1;
  const std::string prefix(path.substr(0, name_start)), name(path.substr(name_start));

  // Sections that the file lacks can still be set, but must not appear for having been searched.
  TrainerConfig changed = config.proto;
  changed.mutable_opt_config();
  changed.mutable_data_config();
  changed.mutable_early_stopping();
  AddNamedEntry(changed, prefix);
  std::vector<std::string> valid_paths;
  const Place* layer = nullptr;
  const std::vector<Place> places = ListPlaces(changed);
  const auto commit = [&](const std::string& field_path) {
    if (changed.opt_config().ByteSizeLong() == 0) changed.clear_opt_config();
    if (changed.data_config().ByteSizeLong() == 0) changed.clear_data_config();
    if (changed.early_stopping().ByteSizeLong() == 0) changed.clear_early_stopping();
    if (const int feeds = config.proto.data_config().feeds_size();
        feeds < changed.data_config().feeds_size())
      config.source.Set(Cat("data_config.feeds[", feeds, "]"), origin);
    config.proto = changed;
    config.source.Set(field_path, origin);
  };
  for (const Place& place : places) {
    const pb::Descriptor& type = *place.message->GetDescriptor();
    const bool addressed = std::ranges::find(place.aliases, prefix) != place.aliases.end();
    for (const std::string& field : FieldNames(type)) {
      valid_paths.push_back((addressed ? prefix : place.aliases.back()) + field);
    }
    if (!addressed) continue;
    if (&type == LayerConfig::descriptor()) layer = &place;
    const pb::FieldDescriptor* field = type.FindFieldByName(name);
    if (field == nullptr) continue;
    place.message->GetReflection()->ClearField(place.message, field);
    for (const auto part : field->is_repeated() ? Split(value, ',') : std::vector{value}) {
      if (SetField(*place.message, field, part)) continue;
      Fail(origin, ": ", path, " needs ", Expected(*field), ", but found ", Quote(part), ".");
    }
    return commit(place.path + name);
  }
  if (layer != nullptr) {
    for (const std::string& type : LayerRegistry::Types()) {
      for (const OptionSpec& option : LayerRegistry::Find(type, "").options)
        valid_paths.push_back(prefix + option.name);
    }
  }
  if (layer == nullptr || std::ranges::count(valid_paths, path) == 0) {
    Fail(origin, ": the config has no field ", Quote(path), ". ", Suggest(path, valid_paths));
  }
  SetOption(*static_cast<LayerConfig*>(layer->message), name,
            value);  // The graph checks that it is this type's.
  commit(layer->path + name);
}

}  // namespace paddle_mini
