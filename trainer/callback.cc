#include "trainer/callback.h"

namespace paddle_mini {

std::string PassReport::ToJson() const {
  const auto member = [](std::string_view name, const Metrics& metrics) {
    return metrics.empty() ? "" : Cat(", ", Json(name), ": ", paddle_mini::ToJson(metrics));
  };
  return Cat("{\"pass\": ", pass, ", \"train_seconds\": ", Json(static_cast<float>(train_seconds)),
             refit ? ", \"refit\": true" : "", member("train", train), member("valid", valid),
             member("test", test), "}");
}

}  // namespace paddle_mini
