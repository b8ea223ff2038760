// libFuzzer's entry points. PM_FUZZ_TARGET names the target, and PM_FUZZ_SEEDS a folder to fill
// with its seeds. With no target it lists them.

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "paddle_mini/base/error.h"
#include "paddle_mini/config/config.h"
#include "proto/model_file.pb.h"
#include "tests/fuzz/driver/field_mutator.h"
#include "tests/fuzz/targets.h"

namespace paddle_mini::fuzz {
namespace {

std::string target;

// Nothing if the input does not parse, or its target reads no protobuf.
std::string WithFieldChanged(std::string_view input, uint64_t key) {
  if (ModelHeader header;
      target == "model" && header.ParseFromString(std::string(HeaderOf(input)))) {
    MutateField(header, key);
    return WithHeader(input, header.SerializeAsString());
  }
  if (target != "config") return "";
  try {
    Config config = ParseConfig(std::string(input));
    MutateField(config.proto, key);
    return config.proto.ShortDebugString();
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char *name = std::getenv("PM_FUZZ_TARGET"), *folder = std::getenv("PM_FUZZ_SEEDS");
  if (name == nullptr || std::ranges::count(TargetNames(), name) == 0) {
    std::cout << Join(TargetNames(), " ") << std::endl;
    std::exit(name == nullptr ? 0 : 1);
  }
  target = name;
  int number = 0;
  for (const std::string& seed : folder ? Seeds(target) : std::vector<std::string>())
    std::ofstream(Cat(folder, "/seed-", number++), std::ios::binary) << seed;
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned key) {
  const std::string changed =
      key % 4 == 0 ? "" : WithFieldChanged({reinterpret_cast<const char*>(data), size}, key);
  if (changed.empty() || changed.size() > most) return LLVMFuzzerMutate(data, size, most);
  return changed.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Run(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace paddle_mini::fuzz
