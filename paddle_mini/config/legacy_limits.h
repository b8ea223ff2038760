#pragma once

#include <string>

// What legacy PaddlePaddle had and this does not, so that it is refused by name and not as a typo.

namespace paddle_mini {

struct Config;

// Fails at the first layer that needs such a thing, and names the others.
void RefuseUnsupportedLayers(const Config& config);

// A whole message about the config's data provider, or nothing if it has none.
std::string DataProviderProblem(const Config& config);

}  // namespace paddle_mini
