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

struct ProductRowKernel {
  SparseView sparse;
  ConstMatrixView table;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, cpu::VectorLanes lanes) const {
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

// On a GPU a thread sums one value of the result in a register, so that its loads can overlap.
struct ProductValueKernel {
  static constexpr int kTogether = 8;
  SparseView sparse;
  ConstMatrixView table;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    float sum = out.add ? out.view(row, col) : 0;
    for (int first = sparse.Begin(row), end = sparse.End(row); first < end; first += kTogether) {
      int ids[kTogether];
      for (int i = 0; i < kTogether; ++i) ids[i] = first + i < end ? sparse.ids[first + i] : -1;
      float terms[kTogether];
      for (int i = 0; i < kTogether; ++i) terms[i] = ids[i] < 0 ? 0 : table(ids[i], col);
      for (int i = 0; i < kTogether; ++i) {
        const float value = sparse.Value(Min(first + i, end - 1));
        sum += (ids[i] < 0 ? 0 : value) * terms[i];
      }
    }
    out.view(row, col) = sum;
  }
};

// The row that holds an entry, or -1 if the entry is to be skipped or lies outside the view's rows.
PM_HOST_DEVICE int RowOfEntry(SparseView sparse, int entry) {
  if (entry < sparse.Begin(0) || entry >= sparse.Begin(sparse.rows) || sparse.ids[entry] < 0)
    return -1;
  if (!sparse.row_starts) return entry / sparse.entries_per_row;
  int low = 0;
  for (int high = sparse.rows; high - low > 1;) {
    const int middle = (low + high) / 2;
    (sparse.row_starts[middle] <= entry ? low : high) = middle;
  }
  return low;
}

struct Scatter {
  SparseView sparse;
  ConstMatrixView dense;
  MatrixView table;
  const int* slots;

  PM_HOST_DEVICE int PlaceOf(int id) const { return slots ? slots[id] : id; }
};

// On a GPU each value of each entry has a thread.
struct ScatterValueKernel : Scatter {
  PM_HOST_DEVICE void operator()(int entry, int col) const {
    const int row = RowOfEntry(sparse, entry);
    if (row < 0) return;
    AtomicAdd(&table(PlaceOf(sparse.ids[entry]), col), sparse.Value(entry) * dense(row, col));
  }
};

// On the CPU each thread reads every entry and adds those of the table rows that it owns. So no two
// threads write one row, and each row's terms arrive in the same order however many threads there
// are. They own the same ranges that they will update, so those rows stay in their caches.
struct ScatterByOwner : Scatter {
  PM_HOST_DEVICE void operator()(int first_owned, int end_owned) const {
    for (int row = 0; row < sparse.rows; ++row) {
      const float* source = dense.Row(row);
      for (int entry = sparse.Begin(row), end = sparse.End(row); entry < end; ++entry) {
        if (sparse.ids[entry] < 0) continue;
        const int place = PlaceOf(sparse.ids[entry]);
        if (place < first_owned || place >= end_owned) continue;
        float* target = table.Row(place);
        const float value = sparse.Value(entry);
        cpu::VectorLanes().For(table.cols, [&](int col) { target[col] += value * source[col]; });
      }
    }
  }
};

struct SampledProduct {
  SparseView pattern;
  ConstMatrixView dense;
  ConstMatrixView table;
  float* out;

  template <class Lanes>
  PM_HOST_DEVICE void AddDot(int row, int entry, Lanes lanes) const {
    const float *left = dense.Row(row), *right = table.Row(pattern.ids[entry]);
    const float dot = lanes.Sum(table.cols, [&](int col) { return left[col] * right[col]; });
    lanes.Once([&] { out[entry] += dot; });
  }
};

// The CPU's item is a row of the pattern, and a GPU's is an entry.
struct SampledRowKernel : SampledProduct {
  PM_HOST_DEVICE void operator()(int row, cpu::VectorLanes lanes) const {
    for (int entry = pattern.Begin(row), end = pattern.End(row); entry < end; ++entry) {
      if (pattern.ids[entry] < 0) continue;
      PrefetchAhead(pattern, entry, table);
      AddDot(row, entry, lanes);
    }
  }
};

struct SampledEntryKernel : SampledProduct {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int entry, Lanes lanes) const {
    if (const int row = RowOfEntry(pattern, entry); row >= 0) AddDot(row, entry, lanes);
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
  if (!device.is_host()) {
    return LaunchOnGpu<GpuLayout::kElements>(device, sparse.rows, table.cols,
                                             ProductValueKernel{sparse, table, out});
  }
  cpu::RunLoop(device, sparse.rows, sparse.rows * WorkPerRow(sparse, table.cols),
               cpu::RowLoop<ProductRowKernel>{{sparse, table, out}});
}

void AddTransposedProduct(Device& device, SparseView sparse, ConstMatrixView dense,
                          MatrixView table, const int* slots) {
  const Scatter scatter{sparse, dense, table, slots};
  if (!device.is_host()) {
    return LaunchOnGpu<GpuLayout::kElements>(device, sparse.num_entries, table.cols,
                                             ScatterValueKernel{scatter});
  }
  // Threads would fight over the cache lines that narrow rows share.
  const int64_t work = table.cols < 16 ? 0 : int64_t{sparse.num_entries} * table.cols;
  cpu::RunLoop(device, table.rows, work, ScatterByOwner{scatter});
}

void AddSampledProduct(Device& device, SparseView pattern, ConstMatrixView dense,
                       ConstMatrixView table, float* out) {
  const SampledProduct product{pattern, dense, table, out};
  if (!device.is_host())
    return LaunchOnGpu<GpuLayout::kRows>(device, pattern.num_entries, 0,
                                         SampledEntryKernel{product});
  cpu::RunLoop(device, pattern.rows, pattern.rows * WorkPerRow(pattern, table.cols),
               cpu::RowLoop<SampledRowKernel>{{product}});
}

void Densify(Device& device, SparseView sparse, MatrixView out) {
  ForEachLongRow(device, out.rows, out.cols, out.cols, DensifyKernel{sparse, out});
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
