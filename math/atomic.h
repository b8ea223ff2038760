#pragma once

#include "math/host_device.h"

// For GPU kernels whose items may write the same value. The host versions are never run: they are
// there because nvcc compiles a kernel for both.

namespace paddle_mini {

// Both return the old value.
template <class T>
PM_HOST_DEVICE T AtomicAdd(T* target, T term) {
#ifdef __CUDA_ARCH__
  return atomicAdd(target, term);
#else
  const T old = *target;
  *target = old + term;
  return old;
#endif
}

PM_HOST_DEVICE int AtomicSwapIfEqual(int* target, int expected, int value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(target, expected, value);
#else
  const int old = *target;
  if (old == expected) *target = value;
  return old;
#endif
}

}  // namespace paddle_mini
