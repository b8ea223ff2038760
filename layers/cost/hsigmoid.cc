#include <numeric>

#include "layers/cost/class_search.h"
#include "layers/cost/unit_weights.h"
#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

// Each row's path from its label up to the root, padded with node -1.
struct Paths {
  View<int> nodes;
  View<int> bits;
  MatrixView logits;
};

struct WalkKernel {
  ClassTreeView tree;
  const int* labels;
  const float* bias;
  Paths paths;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    lanes.Once([&] {
      int node = tree.num_inner() + labels[row];
      for (int step = 0; step < tree.depth; ++step) {
        const int branch = node > 0 ? tree.BranchTo(node) : -2;
        node = branch / 2;
        paths.nodes(row, step) = node;
        paths.bits(row, step) = branch % 2;
        paths.logits(row, step) = bias && node >= 0 ? bias[node] : 0;
      }
    });
  }
};

struct PathCostKernel {
  Paths paths;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float cost = lanes.Sum(paths.nodes.cols, [&](int step) {
      const float term = -LogChance(paths.logits(row, step), paths.bits(row, step));
      return paths.nodes(row, step) < 0 ? 0 : term;
    });
    lanes.Once([&] { out(row) = cost; });
  }
};

struct PathSlopeKernel {
  Paths paths;
  ConstMatrixView arriving;
  MatrixView slopes;

  PM_HOST_DEVICE void operator()(int row, int step) const {
    const float sign = paths.bits(row, step) == 1 ? -1 : 1;
    slopes(row, step) = arriving(row) * sign * Sigmoid(sign * paths.logits(row, step));
  }
};

struct AllClassesKernel {
  ClassTreeView tree;
  ConstMatrixView logits;
  const float* bias;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int label) const {
    float log_chance = 0;
    for (int node = tree.num_inner() + label; node > 0;) {
      const int branch = tree.BranchTo(node);
      node = branch / 2;
      log_chance += LogChance(logits(row, node) + (bias ? bias[node] : 0), branch % 2);
    }
    out(row, label) = Exp(log_chance);
  }
};

// A search is a chain of thousands of dependent loads in one warp. A GPU has the threads to score
// this many classes instead, each with a chain of a few dozen.
constexpr int kMostClassesToScoreOnGpu = 1 << 14;

class Hsigmoid final : public Layer, public ClassScorer, public OnnxForm {
 public:
  explicit Hsigmoid(LayerSetup& setup)
      : label_(setup.num_inputs() - 1),
        nodes_(setup, NumClasses(setup) - 1),
        tree_(setup.device(), NumClasses(setup),
              setup.options().Text("tree") == "huffman"
                  ? std::span(setup.input(label_).class_counts)
                  : std::span<const int64_t>()) {}

  void Forward(LayerCall& call) const override {
    const Paths paths = PathsOf(call);
    const int rows = paths.nodes.rows, depth = paths.nodes.cols;
    ForEachRow(call.device(), rows, 4 * int64_t{depth},
               WalkKernel{tree_.view(), call.input(label_).sparse.ids, nodes_.bias(call), paths});
    nodes_.AddProducts(call, OnPaths(paths, nullptr), paths.logits.data);
    ForEachRow(call.device(), rows, 8 * int64_t{depth}, PathCostKernel{paths, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const Paths paths = PathsOf(call);
    const MatrixView slopes = call.Scratch(kSlopes, paths.nodes.rows, paths.nodes.cols);
    ForEachElement(call.device(), slopes.rows, slopes.cols,
                   PathSlopeKernel{paths, call.output_gradient(), slopes});
    nodes_.Backward(call, OnPaths(paths, slopes.data), kOne);
  }

  int num_classes() const override { return tree_.view().num_classes; }

  void ScoreAll(LayerCall& call, MatrixView probabilities) const override {
    const MatrixView logits = call.Scratch(kLogits, probabilities.rows, num_classes() - 1);
    nodes_.AllProducts(call, logits);
    ForEachElement(call.device(), probabilities.rows, probabilities.cols,
                   AllClassesKernel{tree_.view(), logits, nodes_.bias(call), probabilities});
  }

  void ScoreTop(LayerCall& call, View<int> ids, MatrixView probabilities) const override {
    if (!call.device().is_host() && num_classes() <= kMostClassesToScoreOnGpu) {
      const MatrixView all = call.Scratch(kAllClasses, ids.rows, num_classes());
      ScoreAll(call, all);
      return TopK(call.device(), all, ids, probabilities);
    }
    const View<TreeFeature> features = call.Scratch<TreeFeature>(kFeatures, label_, 1);
    for (int i = 0; i < label_; ++i) {
      const TreeFeature feature{call.input(i).value, nodes_.weight(call, i)};
      call.device().Upload(features.Row(i), &feature, sizeof feature);
    }
    FindLikeliestClasses(call, kStacks,
                         {tree_.view(), features, nodes_.bias(call), ids, probabilities});
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const ClassTreeView tree = tree_.view();
    const OnnxValue logits = nodes_.AllLogits(call);
    // The cost of each branch 0, of each branch 1, and of a step past the root, which is nothing.
    const OnnxValue costs = SideBySide(
        {logits.Op("Softplus"), logits.Op("Neg").Op("Softplus"), logits.Columns(0, 1) * 0});
    std::vector<int> nodes(tree.num_classes);
    std::iota(nodes.begin(), nodes.end(), tree.num_inner());
    std::vector<OnnxValue> steps(tree.depth);
    for (OnnxValue& step : steps) {
      OnnxDims columns;
      for (int& node : nodes) {
        const int branch = node > 0 ? tree.BranchTo(node) : 0;
        columns.push_back(node > 0 ? branch % 2 * tree.num_inner() + branch / 2
                                   : 2 * tree.num_inner());
        node = branch / 2;
      }
      step = costs.PickColumns(columns);
    }
    return SumOf(steps).Op("Neg").Op("Exp");
  }

 private:
  enum Slot { kNodes, kBits, kLogits, kSlopes, kOne, kFeatures, kStacks, kAllClasses };

  Paths PathsOf(LayerCall& call) const {
    const int rows = call.input(0).rows, depth = tree_.view().depth;
    return {call.Scratch<int>(kNodes, rows, depth), call.Scratch<int>(kBits, rows, depth),
            call.Scratch(kLogits, rows, depth)};
  }

  SparseView OnPaths(const Paths& paths, const float* values) const {
    return {.rows = paths.nodes.rows,
            .cols = num_classes() - 1,
            .num_entries = static_cast<int>(paths.nodes.size()),
            .ids = paths.nodes.data,
            .values = values,
            .entries_per_row = paths.nodes.cols};
  }

  int label_;
  UnitWeights nodes_;
  ClassTree tree_;
};

const RegisterLayer<Hsigmoid> kHsigmoid({
    .type = "hsigmoid",
    .doc = "Hierarchical softmax, for very many classes. Classes are the leaves of a binary tree, "
           "and inner node n turns one way with probability sigmoid(b[n] + Σ W_i[n]·x_i). The cost "
           "is -ln P(label), and only the nodes on the label's path are read or updated. W_i has "
           "shape [classes - 1, width of x_i] and starts at zero. The layer also predicts, and "
           "finds the exact top k by pruned search.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true, .has_parameter = true},
               {.name = "label", .kind = InputKind::kClassLabel, .as_wide_as = "num_classes"}},
    .has_bias = true,
    .options =
        {NumClassesOption(),
         {"tree",
          OptionType::kText,
          "complete",
          "Legacy Paddle's complete tree, or a Huffman tree of the training labels, which is "
          "faster where some classes are common. With no training data both are complete.",
          {"complete", "huffman"}}},
    .metrics = {"accuracy"},
    .example = R"pb(layers { name: "a" type: "data" size: 4 }
                    layers { name: "b" type: "data" size: 3 }
                    layers { name: "label" type: "data" }
                    layers { name: "cost" type: "hsigmoid" input: ["a", "b", "label"] num_classes: 11 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
