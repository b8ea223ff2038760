#include "cli/launcher.h"

#include <dlfcn.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <optional>
#include <thread>

#include "cli/setup.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// How many ranks the launcher says that it started, and the variable that says so.
struct Launch {
  std::string evidence;
  int least_ranks = 1;
};

// Open MPI's mpirun, and Slurm's srun with PMIx or PMI-2, say so in the environment. PMIx gives
// only each rank's own number.
std::optional<Launch> LaunchAsRanks() {
  const auto read = [](const char* name, int offset) -> std::optional<Launch> {
    const char* value = std::getenv(name);
    if (value == nullptr) return std::nullopt;
    return Launch{Cat(name, "=", value), Parse<int>(value).value_or(1) + offset};
  };
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const auto launch = read(name, 0)) return launch->least_ranks > 1 ? launch : std::nullopt;
  }
  const auto own = read("PMIX_RANK", 1), step = read("SLURM_STEP_NUM_TASKS", 0);
  return own && step && step->least_ranks > own->least_ranks ? step : own;
}

std::unique_ptr<Ranks> JoinMpi() {
  // Open MPI's own modules need its symbols.
  void* module = LoadModule("libpaddle_mini_mpi.so", RTLD_GLOBAL);
  if (module == nullptr) {
    Fail("the program was started as one of several MPI ranks, but cannot use MPI: ", dlerror(),
         ". Install Open MPI's headers and build again, as ./dev build does.");
  }
  return std::unique_ptr<Ranks>(
      reinterpret_cast<Ranks* (*)()>(dlsym(module, "PaddleMiniJoinMpi"))());
}

}  // namespace

int RunAmongRanks(const std::function<int(Ranks&)>& job) {
  const std::optional<Launch> launch = LaunchAsRanks();
  if (!launch) return job(Ranks::Alone());
  const std::unique_ptr<Ranks> ranks = JoinMpi();
  if (ranks->all.count < launch->least_ranks) {
    Fail("the launcher set ", launch->evidence, ", but MPI joined only ",
         Count(ranks->all.count, "process", "processes"),
         ", so the ranks would not train one model together. Start them with Open MPI's mpirun, or "
         "with srun --mpi=pmix. To train in a single process, unset that variable.");
  }
  try {
    return job(*ranks);
  } catch (const std::exception& error) {
    // Most mistakes are found by every rank. The first then aborts before the others print.
    if (!ranks->leads()) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    std::cerr << Cat(ranks->leads() ? "" : Cat("rank ", ranks->all.index, ": "), MessageOf(error),
                     "\n");
    ranks->Abort(1);
    return 1;
  }
}

}  // namespace paddle_mini
