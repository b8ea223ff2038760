#include "cli/launcher.h"

#include <dlfcn.h>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <memory>
#include <thread>

#include "cli/setup.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// Open MPI's mpirun, and Slurm's srun with PMIx or PMI-2, say so in the environment.
bool IsOneOfSeveralRanks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

std::unique_ptr<Ranks> JoinMpi() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&Quote), &library);
  const auto path =
      std::filesystem::path(library.dli_fname).replace_filename("libpaddle_mini_mpi.so");
  // Open MPI's own modules need its symbols.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) {
    Fail("this was started as one of several ranks, but cannot use MPI: ", dlerror(),
         ". Install Open MPI's headers and build again, as ./dev build does.");
  }
  return std::unique_ptr<Ranks>(
      reinterpret_cast<Ranks* (*)()>(dlsym(module, "PaddleMiniJoinMpi"))());
}

}  // namespace

int RunAmongRanks(const std::function<int(Ranks&)>& job) {
  if (!IsOneOfSeveralRanks()) return job(Ranks::Alone());
  const std::unique_ptr<Ranks> ranks = JoinMpi();
  try {
    return job(*ranks);
  } catch (const std::exception& error) {
    // Most mistakes are found by every rank. The first then ends the job before the others speak.
    if (!ranks->leads()) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    std::cerr << Cat(ranks->leads() ? "" : Cat("rank ", ranks->all.index, ": "), MessageOf(error),
                     "\n");
    ranks->Abort(1);
    return 1;
  }
}

}  // namespace paddle_mini
