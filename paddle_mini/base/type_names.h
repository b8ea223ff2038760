#pragma once

#include <span>
#include <string>
#include <string_view>

namespace paddle_mini {

// As Suggest, for a type of layer, activation, evaluator or optimiser. If `wrong` is what another
// framework calls one of `types`, the sentence gives our name for it.
std::string SuggestType(std::string_view wrong, std::span<const std::string> types);

}  // namespace paddle_mini
