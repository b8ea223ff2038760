#include "math/sparse.h"

#include "math/atomic.h"
#include "math/launch.h"
#include "math/random.h"

namespace paddle_mini {
namespace {

int64_t WorkPerRow(SparseView sparse, int cols) {
  return (int64_t{sparse.num_entries} / std::max(sparse.rows, 1) + 1) * cols;
}

// Rows of a large table come from main memory, so ask for them some entries early.
PM_HOST_DEVICE void PrefetchAhead(SparseView sparse, int entry, ConstMatrixView table) {
  constexpr int kEntriesAhead = 8;
  const int id = sparse.ids[Min(entry + kEntriesAhead, sparse.num_entries - 1)];
  Prefetch(table.Row(Max(id, 0)), table.cols);
}

struct ProductKernel {
  SparseView sparse;
  ConstMatrixView table;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    float* sums = out.view.Row(row);
    if (!out.add) lanes.For(table.cols, [&](int col) { sums[col] = 0; });
    for (int entry = sparse.Begin(row), end = sparse.End(row); entry < end; ++entry) {
      if (sparse.ids[entry] < 0) continue;
      PrefetchAhead(sparse, entry, table);
      const float* source = table.Row(sparse.ids[entry]);
      const float value = sparse.Value(entry);
      lanes.For(table.cols, [&](int col) { sums[col] += value * source[col]; });
    }
  }
};

struct Scatter {
  SparseView sparse;
  ConstMatrixView dense;
  MatrixView table;
  const int* slots;

  // Adds the entries of `row` whose table row passes `wanted`.
  template <class Lanes, class Wanted>
  PM_HOST_DEVICE void AddRow(int row, Lanes lanes, Wanted wanted) const {
    const float* source = dense.Row(row);
    for (int entry = sparse.Begin(row), end = sparse.End(row); entry < end; ++entry) {
      const int id = sparse.ids[entry];
      if (id < 0) continue;
      const int place = slots ? slots[id] : id;
      if (!wanted(place)) continue;
      float* target = table.Row(place);
      const float value = sparse.Value(entry);
      lanes.For(table.cols, [&](int col) { AtomicAdd(&target[col], value * source[col]); });
    }
  }

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    AddRow(row, lanes, [](int) { return true; });
  }
};

// Each thread reads every entry and adds those of the table rows that it owns. So no two threads
// write one row, and each row's terms arrive in the same order however many threads there are.
// They own the same ranges that they will update, so those rows stay in their caches.
struct ScatterByOwner {
  Scatter scatter;

  PM_HOST_DEVICE void operator()(int begin, int end) const {
    const auto owned = [=](int row) { return row >= begin && row < end; };
    for (int row = 0; row < scatter.sparse.rows; ++row) {
      scatter.AddRow(row, cpu::VectorLanes(), owned);
    }
  }
};

struct SampledProductKernel {
  SparseView pattern;
  ConstMatrixView dense;
  ConstMatrixView table;
  float* out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float* left = dense.Row(row);
    for (int entry = pattern.Begin(row), end = pattern.End(row); entry < end; ++entry) {
      if (pattern.ids[entry] < 0) continue;
      PrefetchAhead(pattern, entry, table);
      const float* right = table.Row(pattern.ids[entry]);
      const float dot = lanes.Sum(table.cols, [&](int col) { return left[col] * right[col]; });
      lanes.Once([&] { out[entry] += dot; });
    }
  }
};

struct DensifyKernel {
  SparseView sparse;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    lanes.For(out.cols, [&](int col) { out(row, col) = 0; });
    lanes.Once([&] {
      for (int entry = sparse.Begin(row); entry < sparse.End(row); ++entry) {
        if (sparse.ids[entry] >= 0) out(row, sparse.ids[entry]) += sparse.Value(entry);
      }
    });
  }
};

struct SetEntriesKernel {
  SparseView entries;
  float value;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = entries.Begin(row);
    lanes.For(entries.End(row) - first, [&](int i) { out(row, entries.ids[first + i]) = value; });
  }
};

struct DrawKernel {
  SparseView sparse;
  const uint64_t* key;
  RowNumbers numbers;
  int* out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int i) const {
    const int first = sparse.Begin(i), count = sparse.End(i) - first;
    out[i] = count == 0 ? -1 : sparse.ids[first + (key ? SubKey(*key, numbers(i)) % count : 0)];
  }
};

struct IdsToNumbersKernel {
  const int* ids;
  float* out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int i) const {
    out[i] = static_cast<float>(ids[i]);
  }
};

struct MaskKernel {
  const int* ids;
  int* out;
  float* factors;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int i) const {
    out[i] = Max(ids[i], 0);
    factors[i] = ids[i] < 0 ? 0 : factors[i];
  }
};

}  // namespace

void PutProduct(Device& device, SparseView sparse, ConstMatrixView table, Gradient::Target out) {
  ForEachRow(device, sparse.rows, WorkPerRow(sparse, table.cols),
             ProductKernel{sparse, table, out});
}

void AddTransposedProduct(Device& device, SparseView sparse, ConstMatrixView dense,
                          MatrixView table, const int* slots) {
  const Scatter scatter{sparse, dense, table, slots};
  if (!device.is_host()) return ForEachRow(device, sparse.rows, 0, scatter);
  // Threads would fight over the cache lines that narrow rows share.
  const int64_t work = table.cols < 16 ? 0 : int64_t{sparse.num_entries} * table.cols;
  cpu::RunLoop(device, table.rows, work, ScatterByOwner{scatter});
}

void AddSampledProduct(Device& device, SparseView pattern, ConstMatrixView dense,
                       ConstMatrixView table, float* out) {
  ForEachRow(device, pattern.rows, WorkPerRow(pattern, table.cols),
             SampledProductKernel{pattern, dense, table, out});
}

void Densify(Device& device, SparseView sparse, MatrixView out) {
  ForEachRow(device, out.rows, out.cols, DensifyKernel{sparse, out});
}

void SetEntries(Device& device, SparseView entries, float value, MatrixView out) {
  ForEachRow(device, entries.rows, WorkPerRow(entries, 1), SetEntriesKernel{entries, value, out});
}

void DrawIds(Device& device, SparseView sparse, const uint64_t* key, RowNumbers numbers,
             View<int> out) {
  ForEachElement(device, 1, out.rows, DrawKernel{sparse, key, numbers, out.data});
}

void IdsToNumbers(Device& device, const int* ids, MatrixView out) {
  ForEachElement(device, 1, out.rows, IdsToNumbersKernel{ids, out.data});
}

void MaskMissingIds(Device& device, const int* ids, View<int> out, MatrixView factors) {
  ForEachElement(device, 1, out.rows, MaskKernel{ids, out.data, factors.data});
}

}  // namespace paddle_mini
