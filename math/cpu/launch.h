#pragma once

#include <span>

#include "math/cpu/cpu_device.h"
#include "math/scalar.h"

// Runs kernels on the CPU. Each kernel's loop is compiled once for each instruction set, and one is
// chosen at run time, so a portable binary runs a layer's plain scalar code on full vectors.

namespace paddle_mini::cpu {

enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

// The best that this processor has, as Highway sees it.
InstructionSet BestInstructionSet();

// A row's columns as the lanes of one thread's vectors; math/launch.h describes the methods.
class VectorLanes {
 public:
  template <class F>
  PM_HOST_DEVICE void For(int count, const F& f) const {
#pragma omp simd
    for (int i = 0; i < count; ++i) f(i);
  }

  template <class F>
  PM_HOST_DEVICE void Once(const F& f) const {
    f();
  }

  template <class F>
  PM_HOST_DEVICE auto Sum(int count, const F& term) const {
    return Reduce(count, decltype(term(0)){0}, term, [](auto a, auto b) { return a + b; });
  }

  template <class F>
  PM_HOST_DEVICE float Max(int count, const F& term) const {
    return Reduce(count, -kInfinity, term, [](float a, float b) { return paddle_mini::Max(a, b); });
  }

 private:
  // A fixed number of partial results, so that the order is the same for every vector width.
  template <class T, class F, class Combine>
  PM_HOST_DEVICE static T Reduce(int count, T identity, const F& term, Combine combine) {
    constexpr int kParts = 16;
    T result = identity;
    int i = 0;
    if (count >= kParts) {
      T parts[kParts];
#pragma omp simd
      for (int part = 0; part < kParts; ++part) parts[part] = identity;
      for (; i + kParts <= count; i += kParts) {
#pragma omp simd
        for (int part = 0; part < kParts; ++part)
          parts[part] = combine(parts[part], term(i + part));
      }
#pragma omp simd
      for (int part = 0; part < 8; ++part) parts[part] = combine(parts[part], parts[part + 8]);
#pragma omp simd
      for (int part = 0; part < 4; ++part) parts[part] = combine(parts[part], parts[part + 4]);
      result = combine(combine(parts[0], parts[2]), combine(parts[1], parts[3]));
    }
    for (; i < count; ++i) result = combine(result, term(i));
    return result;
  }
};

// Each takes its own copy of the loop, so the compiler knows that no store changes its pointers.
template <class Loop>
__attribute__((flatten)) void RunBaseline(Loop loop, int begin, int end) {
  loop(begin, end);
}

#ifdef __x86_64__
template <class Loop>
__attribute__((flatten, target("avx2,fma,bmi2,prfchw"))) void RunAvx2(Loop loop, int begin,
                                                                      int end) {
  loop(begin, end);
}

template <class Loop>
__attribute__((flatten, target("avx2,fma,bmi2,prfchw,avx512f,avx512vl,avx512dq,avx512bw"))) void
RunAvx512(Loop loop, int begin, int end) {
  loop(begin, end);
}
#endif

// Calls loop(begin, end) on this thread, with the widest vectors that the processor has.
template <class Loop>
void RunVectorised(const Loop& loop, int begin, int end) {
#ifdef __x86_64__
  const InstructionSet best = BestInstructionSet();
  if (best == InstructionSet::kAvx512) return RunAvx512(loop, begin, end);
  if (best == InstructionSet::kAvx2) return RunAvx2(loop, begin, end);
#endif
  RunBaseline(loop, begin, end);
}

// Calls loop(begin, end), vectorised and threaded, on ranges that cover [0, count).
template <class Loop>
void RunLoop(const Device& device, int count, int64_t work, const Loop& loop) {
  static_cast<const CpuDevice&>(device).ParallelFor(
      count, work, [&](int begin, int end) { RunVectorised(loop, begin, end); });
}

// Whether no value is NaN or further from 0 than `most`.
bool AreAllWithin(std::span<const float> values, float most);

template <class Kernel>
struct RowLoop {
  Kernel kernel;

  void operator()(int begin, int end) const {
    for (int row = begin; row < end; ++row) kernel(row, VectorLanes());
  }
};

template <class Kernel>
struct ElementLoop {
  Kernel kernel;
  int cols;

  void operator()(int begin, int end) const {
    for (int row = begin; row < end; ++row) {
#pragma omp simd
      for (int col = 0; col < cols; ++col) kernel(row, col);
    }
  }
};

}  // namespace paddle_mini::cpu
