#pragma once

#include <string>
#include <vector>

// The target "request": a body for one of `serve`'s routes, after a byte that picks the model and
// one that picks the route.
namespace paddle_mini::fuzz {

std::vector<std::string> RequestSeeds();
void RunRequest(std::string_view input);

}  // namespace paddle_mini::fuzz
