#include <dlfcn.h>

#include <filesystem>

#include "api/include/paddle_mini/predictor.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {

// Its registrations run as it loads. The registries then point into it, so it is never unloaded.
void LoadPlugin(const std::string& path) {
  // With no slash, dlopen would search the system's folders and not the working directory.
  const std::filesystem::path file = std::filesystem::path(".") / path;
  if (dlopen(file.c_str(), RTLD_NOW) != nullptr) return;
  Fail("cannot load the plugin ", Quote(path), ": ", dlerror(),
       ". Give a shared library that was built against this version of paddle_mini.");
}

}  // namespace paddle_mini
