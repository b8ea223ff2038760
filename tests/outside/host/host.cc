// usage: host MODEL WIDTH. Prints the score of a row of ones, and then how often warm requests of
// numbers went to the allocator.

#include <paddle_mini/predictor.h>

#include <cstdio>
#include <cstdlib>

// These stand in front of the C library's, which operator new and the device both call.
static int allocations = 0;
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) {
  ++allocations;
  return __libc_malloc(bytes);
}

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  ++allocations;
  *memory = __libc_memalign(alignment, bytes);
  return 0;
}
}

int main(int /*argc*/, char** argv) {
  const paddle_mini::Predictor predictor(argv[1]);
  PmPredictor* handle = pm_open(argv[1], nullptr);
  const int width = std::atoi(argv[2]);
  const std::vector<float> ones(100 * width, 1);
  const int row_starts[] = {0, 1, 1}, indices[] = {0};
  const paddle_mini::Input sparse{nullptr, 2, nullptr, ones.data(), width, row_starts, indices};
  const bool takes_sparse = predictor.columns().size() == 1;
  std::vector<float> scores;
  PmChoice labels[100];
  for (int round = 0; round < 2; ++round) {
    if (round == 1 && allocations == 0) return 1;  // The counter does not work.
    allocations = 0;
    if (takes_sparse) predictor.Scores({&sparse, 1}, scores);
    for (const int rows : {100, 7, 1}) {
      const paddle_mini::Input dense{.rows = rows, .values = ones.data(), .width = width};
      predictor.Scores({&dense, 1}, scores);
      if (pm_top_labels(handle, &dense, 1, 1, labels, 100) != rows) return 1;
    }
  }
  std::printf("%.9g %d\n", scores[0], allocations);
  pm_close(handle);
}
