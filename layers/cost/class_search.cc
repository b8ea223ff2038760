#include "layers/cost/class_search.h"

#include "math/launch.h"
#include "math/ranking.h"

namespace paddle_mini {
namespace {

struct TreeVisit {
  int node;
  float log_chance;
  int row = 0;
};

struct TreeSearcher : ClassSearch {
  PM_HOST_DEVICE BestCandidates BestOf(int row) const {
    return {ids.Row(row), chances.Row(row), ids.cols};
  }

  template <class Lanes>
  PM_HOST_DEVICE float LogitOf(int row, int node, Lanes lanes) const {
    float logit = bias ? bias[node] : 0;
    for (int i = 0; i < features.rows; ++i) {
      const float *x = features(i).x.Row(row), *weight = features(i).weight.Row(node);
      logit += lanes.Sum(features(i).x.cols, [&](int col) { return x[col] * weight[col]; });
    }
    return logit;
  }

  template <class Lanes>
  PM_HOST_DEVICE void Finish(int row, Lanes lanes) const {
    lanes.Once([&] { BestOf(row).Sort(); });
    lanes.For(ids.cols, [&](int place) { chances(row, place) = Exp(chances(row, place)); });
  }
};

// A GPU's warp searches one row depth first, likelier child first, with a stack of fixed size.
struct DepthFirstKernel : TreeSearcher {
  View<TreeVisit> stacks;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const BestCandidates best = BestOf(row);
    TreeVisit* stack = stacks.Row(row);
    best.Clear(lanes);
    lanes.Once([&] { stack[0] = {0, 0}; });
    for (int size = 1; size > 0;) {
      const TreeVisit visit = stack[--size];
      if (best.is_full() && !(visit.log_chance >= best.worst())) continue;
      if (const int label = visit.node - tree.num_inner(); label >= 0) {
        if (best.Admits(label, visit.log_chance))
          lanes.Once([&] { best.Add(label, visit.log_chance); });
        continue;
      }
      const float logit = LogitOf(row, visit.node, lanes);
      const int likelier = logit > 0 ? 1 : 0;
      const float log_likelier = visit.log_chance + LogChance(logit, likelier);
      lanes.Once([&] {
        stack[size] = {tree.Child(2 * visit.node + 1 - likelier), log_likelier - Abs(logit)};
        stack[size + 1] = {tree.Child(2 * visit.node + likelier), log_likelier};
      });
      size += 2;
    }
    Finish(row, lanes);
  }
};

// On the CPU each step of that would wait for the one before. So several rows are searched
// together, a wave of independent nodes at a time. Each row visits only the nodes above a floor,
// which is lowered until k classes are above it.
class WaveSearch {
 public:
  static constexpr int kRows = 32;

  void Run(const TreeSearcher& search, int first, int count) {
    float floors[kRows];
    num_waiting_ = num_active_ = 0;
    MakeRoom(count);
    for (int row = first; row < first + count; ++row) {
      search.BestOf(row).Clear(lanes_);
      active_[num_active_++] = {0, 0, row};
      floors[row - first] = -2;
    }
    for (float drop = 0.5f; num_active_ > 0; drop *= 1.25f) {
      while (num_active_ > 0) VisitWave(search, floors, first);
      LowerFloors(search, drop, floors, first, count);
    }
    for (int row = first; row < first + count; ++row) search.Finish(row, lanes_);
  }

 private:
  void MakeRoom(size_t more) {
    const auto grow = [](auto& items, size_t size) {
      if (items.size() < size) items.resize(2 * size);
    };
    for (auto* visits : {&active_, &next_, &leaves_}) grow(*visits, more);
    for (auto* values : {&logits_, &log_chances_}) grow(*values, more + kRun);
    grow(waiting_, num_waiting_ + more);
  }

  // A branch here would be unpredictable, so the child is written to both lists and counted in one.
  void VisitWave(const TreeSearcher& search, const float* floors, int first) {
    const int count = std::exchange(num_active_, 0), num_inner = search.tree.num_inner();
    MakeRoom(size_t{2} * count);
    float *logits = logits_.data(), *log_chances = log_chances_.data();
    for (int i = 0; i < count; ++i) {
      const ConstMatrixView weight = search.features(0).weight;
      Prefetch(weight.Row(active_[Min(i + kNodesAhead, count - 1)].node), weight.cols);
      logits[i] = search.LogitOf(active_[i].row, active_[i].node, lanes_);
    }
    const int padded = (count + kRun - 1) / kRun * kRun;
#pragma omp simd
    for (int i = 0; i < padded; ++i) log_chances[i] = LogChance(Abs(logits[i]), 1);
    int num_next = 0, num_waiting = num_waiting_, num_leaves = 0;
    for (int i = 0; i < count; ++i) {
      const TreeVisit parent = active_[i];
      const int likelier = logits[i] > 0 ? 1 : 0;
      for (int side = 0; side < 2; ++side) {
        const TreeVisit child{search.tree.Child(2 * parent.node + (likelier ^ side)),
                              parent.log_chance + log_chances[i] - (side == 0 ? 0 : Abs(logits[i])),
                              parent.row};
        next_[num_next] = waiting_[num_waiting] = leaves_[num_leaves] = child;
        const int is_low = child.log_chance < floors[parent.row - first] ? 1 : 0,
                  is_leaf = child.node >= num_inner ? 1 : 0;
        num_leaves += is_leaf;
        num_waiting += is_low & ~is_leaf;
        num_next += ~is_low & ~is_leaf & 1;
      }
    }
    for (const TreeVisit leaf : std::span(leaves_).first(num_leaves)) {
      const BestCandidates best = search.BestOf(leaf.row);
      if (best.Admits(leaf.node - num_inner, leaf.log_chance))
        best.Add(leaf.node - num_inner, leaf.log_chance);
    }
    active_.swap(next_);
    num_active_ = num_next;
    num_waiting_ = num_waiting;
  }

  void LowerFloors(const TreeSearcher& search, float drop, float* floors, int first, int count) {
    float bars[kRows];
    MakeRoom(num_waiting_ + 1);
    std::fill_n(floors, count, -kInfinity);
    for (const TreeVisit visit : std::span(waiting_).first(num_waiting_))
      floors[visit.row - first] = Max(floors[visit.row - first], visit.log_chance);
    for (int i = 0; i < count; ++i) {
      const BestCandidates best = search.BestOf(first + i);
      bars[i] = best.is_full() ? best.worst() : -kInfinity;
      floors[i] = Max(floors[i] - drop, bars[i]);
    }
    int num_active = 0, num_waiting = 0;
    for (const TreeVisit visit : std::span(waiting_).first(num_waiting_)) {
      active_[num_active] = waiting_[num_waiting] = visit;
      const int is_low = visit.log_chance < floors[visit.row - first] ? 1 : 0;
      num_active += 1 - is_low;
      num_waiting += is_low & (visit.log_chance >= bars[visit.row - first] ? 1 : 0);
    }
    num_active_ = num_active;
    num_waiting_ = num_waiting;
  }

  static constexpr int kNodesAhead = 6;
  static constexpr int kRun = 16;  // Whole vectors leave no scalar tail.

  cpu::VectorLanes lanes_;
  std::vector<TreeVisit> active_, next_, waiting_, leaves_;
  std::vector<float> logits_, log_chances_;
  int num_active_ = 0;
  int num_waiting_ = 0;
};

}  // namespace

void FindLikeliestClasses(LayerCall& call, int scratch_slot, const ClassSearch& search) {
  const int rows = search.ids.rows, depth = search.tree.depth;
  const TreeSearcher searcher{search};
  if (!call.device().is_host()) {
    return LaunchOnGpu<GpuLayout::kRows>(
        call.device(), rows, 0,
        DepthFirstKernel{searcher, call.Scratch<TreeVisit>(scratch_slot, rows, depth + 1)});
  }
  cpu::RunLoop(call.device(), rows, int64_t{256} * depth * rows, [searcher](int begin, int end) {
    thread_local WaveSearch waves;  // It keeps its lists, so a warm call allocates nothing.
    for (int first = begin; first < end; first += WaveSearch::kRows)
      waves.Run(searcher, first, std::min(WaveSearch::kRows, end - first));
  });
}

}  // namespace paddle_mini
