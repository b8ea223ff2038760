#pragma once

#include <string>

namespace paddle_mini {

// A whole file of a size that people write by hand or by script: a config, or a feed. `what` names
// its purpose in messages.
std::string ReadSmallFile(const std::string& path, const std::string& what);

// It writes in place, so the path may be a pipe or a device.
void WriteTextFile(const std::string& path, std::string_view text);

// The text of errno.
std::string LastSystemError();

}  // namespace paddle_mini
