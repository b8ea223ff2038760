#pragma once

#include <map>
#include <string>

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// Each layer's place in the config. It fails unless all have names of their own.
std::map<std::string, int> IndexNames(const Config& config);

// Checks one layer's config against its registration. The inputs of the result refer to layers by
// their place in the config, which `config_indices` gives for each name.
Graph::Node ReadNode(const Config& config, int index,
                     const std::map<std::string, int>& config_indices,
                     const std::map<std::string, Form>& given_forms);

// Starts a message about a field of the layer at `index` in the config.
std::string BlameLayer(const ModelConfig& model, const SourceMap& source, int index,
                       const std::string& field);

// Fails unless `name` is a key of `layers`. `where` starts the message.
int FindLayer(const std::map<std::string, int>& layers, const std::string& name,
              const std::string& where);

}  // namespace paddle_mini
