#pragma once

#include <omp.h>

#include <csignal>

namespace paddle_mini::cpu {

// One of these lives around every call into oneDNN. It does two things:
// - It keeps oneDNN on the calling thread, because we share out its work ourselves.
// - It holds this thread's signals until the call is over. Before release 3.11.2, oneDNN's matrix
//   kernels move the stack pointer into a heap buffer, so a signal handler would corrupt the heap.
class OneDnnCall {
 public:
  OneDnnCall() {
    omp_set_num_threads(1);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved_signals_);
  }
  OneDnnCall(const OneDnnCall&) = delete;
  OneDnnCall& operator=(const OneDnnCall&) = delete;
  ~OneDnnCall() {
    pthread_sigmask(SIG_SETMASK, &saved_signals_, nullptr);
    omp_set_num_threads(saved_threads_);
  }

 private:
  int saved_threads_ = omp_get_max_threads();
  sigset_t saved_signals_{};
};

}  // namespace paddle_mini::cpu
