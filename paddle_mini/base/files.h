#pragma once

#include <string>

namespace paddle_mini {

// A whole file of a size that people write by hand or by script: a config, or a feed. `what` names
// its purpose in messages.
std::string ReadSmallFile(const std::string& path, const std::string& what);

// The text of errno.
std::string LastSystemError();

}  // namespace paddle_mini
