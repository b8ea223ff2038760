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

std::vector<std::unique_ptr<Callback>> MakeCallbacks(const Config& config) {
  std::vector<std::unique_ptr<Callback>> callbacks;
  for (const CallbackConfig& named : config.proto.callbacks()) {
    const std::string where = config.source.At(Cat("callbacks[", callbacks.size(), "]"));
    const CallbackSpec& spec =
        Registry<CallbackSpec>::Find(named.type(), where + "unknown callback type");
    const auto blame = [&](auto& /*field*/) { return Cat(where, "callback ", spec.type, ": "); };
    callbacks.push_back(spec.make(Options(spec.options, named, blame)));
  }
  return callbacks;
}

}  // namespace paddle_mini
