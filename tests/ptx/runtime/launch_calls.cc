// The calls that nvcc's own code makes: to register kernels as a program starts, and for each
// <<<>>>.

#include <cstring>
#include <map>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/runtime/fat_binary.h"
#include "tests/ptx/runtime/runtime.h"

namespace paddle_mini::ptx {
namespace {

// A module is unpacked, and a kernel decoded, when first launched.
struct Module {
  const void* fat_binary;
  std::string ptx = {};
};

struct Function {
  Module* module;
  const char* symbol;
  std::optional<Kernel> kernel = {};

  const Kernel& Decoded() {
    if (module->ptx.empty()) module->ptx = PtxOfFatBinary(module->fat_binary);
    if (!kernel) kernel = DecodeKernel(module->ptx, symbol);
    return *kernel;
  }
};

// The key is the address of the kernel's stub on the host.
std::map<const void*, Function>& Functions() {
  static std::map<const void*, Function> functions;
  return functions;
}

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  void* stream;
};

// A launch's arguments may make launches of their own.
std::vector<Configuration> configurations;

void RequireValid(const Launch& launch, cudaStream_t stream) {
  constexpr size_t kMostSharedBytes = 48 << 10;
  const auto require = [&](bool holds, const char* problem) {
    if (!holds) throw Fault("kernel " + launch.kernel->name + " is launched with " + problem);
  };
  require(Volume(launch.grid) > 0 && Volume(launch.block) > 0, "no threads");
  require(launch.grid[0] <= INT32_MAX && launch.grid[1] <= 65535 && launch.grid[2] <= 65535,
          "too many blocks");
  require(Volume(launch.block) <= launch.kernel->most_threads && launch.block[2] <= 64,
          "too many threads in a block");
  require(launch.kernel->shared_bytes + launch.dynamic_shared_bytes <= kMostSharedBytes,
          "too much shared memory");
  require(stream != nullptr, "the default stream, which the device's does not wait for");
}

void Run(const Launch& launch) {
  Runtime& runtime = Runtime::Get();
  if (runtime.runs && !runtime.runs(launch.kernel->name)) return;
  runtime.last_launch = runtime.executor.Run(launch);
  if (runtime.after_launch) runtime.after_launch(runtime.last_launch);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

void** __cudaRegisterFatBinary(void* fat_binary) {
  static std::deque<Module> modules;
  modules.push_back({fat_binary});
  return reinterpret_cast<void**>(&modules.back());
}

void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
void __cudaUnregisterFatBinary(void** /*module*/) {}
char __cudaInitModule(void** /*module*/) { return 0; }

void __cudaRegisterFunction(void** module, const char* stub, char* /*device_function*/,
                            const char* symbol, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  Functions().insert({stub, {reinterpret_cast<Module*>(module), symbol}});
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void* stream) {
  configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  const Configuration last = configurations.back();
  configurations.pop_back();
  *grid = last.grid;
  *block = last.block;
  *shared_bytes = last.shared_bytes;
  *static_cast<void**>(stream) = last.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* function, const void* stub) {
  *function = reinterpret_cast<cudaKernel_t>(&Functions().at(stub));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t function, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  Runtime& runtime = Runtime::Get();
  return runtime.Call([&] {
    const Kernel& kernel = reinterpret_cast<Function*>(function)->Decoded();
    Launch launch{&kernel,
                  {grid.x, grid.y, grid.z},
                  {block.x, block.y, block.z},
                  shared_bytes,
                  std::vector<std::byte>(kernel.parameter_bytes)};
    RequireValid(launch, stream);
    for (const auto& [offset, bytes] : kernel.parameters)
      std::memcpy(&launch.parameters[offset], *arguments++, bytes);
    runtime.record.counts.launches += !runtime.is_capturing();
    runtime.Queue([launch = std::move(launch)] { Run(launch); });
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace paddle_mini::ptx
