#pragma once

#include <optional>

#include "model/devices.h"
#include "paddle_mini/check/gradient_check.h"

namespace paddle_mini {

// A network with one batch to run it on.
struct Trial {
  Network network;
  std::optional<Feed> feed;  // From the training data, if the config has any.
};

// It writes notes about the data to `log`.
Trial PrepareTrial(const Config& config, int samples, Devices& devices, std::ostream& log);

// Checks the gradients of a config's network on a trial of it.
GradientReport CheckGradients(const Config& config, std::ostream& log);

}  // namespace paddle_mini
