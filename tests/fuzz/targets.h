#pragma once

#include <string>
#include <string_view>
#include <vector>

// The fuzz targets: "config", "model", "legacy", "pretrained", "request" and each data format.
// libFuzzer drives them in the fuzz build, and every other build replays their seeds and findings.

namespace paddle_mini::fuzz {

// Parts an input that stands for several files.
constexpr std::string_view kNextFile = "\n--next--\n";

std::vector<std::string> TargetNames();

// Inputs that the target accepts, to start from.
std::vector<std::string> Seeds(const std::string& target);

// Returns the message that refused the input, or nothing. Any other ending is a bug.
std::string Run(const std::string& target, std::string_view input);

// A model file's header, and the file with another in its place. Both take any bytes.
std::string_view HeaderOf(std::string_view model);
std::string WithHeader(std::string_view model, std::string_view header);

}  // namespace paddle_mini::fuzz
