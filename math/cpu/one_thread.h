#pragma once

#include <omp.h>

namespace paddle_mini::cpu {

// While one of these lives, oneDNN keeps to the calling thread. We share out its work ourselves.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

}  // namespace paddle_mini::cpu
