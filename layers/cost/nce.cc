#include <algorithm>
#include <cmath>
#include <numeric>

#include "layers/cost/unit_weights.h"
#include "math/dense.h"
#include "math/launch.h"
#include "math/random.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/runtime/activation.h"
#include "proto/model_config.pb.h"

// Noise-contrastive estimation (Gutmann and Hyvärinen, 2010). With the margin m = ln o - ln B, a
// true class costs ln(1 + e^-m) and a drawn one ln(1 + e^m), which no finite logit overflows.
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

// The distribution q that classes are drawn from.
struct Noise {
  int classes;
  int draws;
  const double* chance_below;  // For each class and one more. Null: uniform.

  PM_HOST_DEVICE int Draw(uint64_t bits) const {
    if (!chance_below) return static_cast<int>(bits % classes);
    const double point = static_cast<double>(bits >> 11) * 0x1p-53;
    int low = 0;
    for (int high = classes; high - low > 1;) {
      const int middle = (low + high) / 2;
      (chance_below[middle] <= point ? low : high) = middle;
    }
    return low;
  }

  // ln B, where B is how often a row is expected to draw the class.
  PM_HOST_DEVICE float LogExpected(int id) const {
    const double chance = chance_below ? chance_below[id + 1] - chance_below[id] : 1.0 / classes;
    return Log(static_cast<float>(draws * chance));
  }
};

struct DrawKernel {
  Noise noise;
  const uint64_t* key;
  uint64_t stream;
  RowNumbers numbers;
  View<int> out;

  PM_HOST_DEVICE void operator()(int row, int draw) const {
    out(row, draw) = noise.Draw(SubKey(SubKey(SubKey(*key, stream), numbers(row)), draw));
  }
};

// o = f(z), for a logit z that still lacks its bias.
struct Score {
  bool sigmoid;
  const float* bias;

  PM_HOST_DEVICE float Biased(float z, int id) const { return bias ? z + bias[id] : z; }
  PM_HOST_DEVICE float Log(float z, int id) const {
    return sigmoid ? -Softplus(-Biased(z, id)) : Biased(z, id);
  }
  PM_HOST_DEVICE float LogSlope(float z, int id) const {
    return sigmoid ? Sigmoid(-Biased(z, id)) : 1;
  }
};

// The true classes of a batch, or the drawn ones.
struct Terms {
  Score score;
  Noise noise;
  SparseView labels;
  SparseView classes;
  float sign;  // -1 for true classes.
  float* logits;

  PM_HOST_DEVICE float SignedMargin(int entry) const {
    const int id = classes.ids[entry];
    return sign * (score.Log(logits[entry], id) - noise.LogExpected(id));
  }
  PM_HOST_DEVICE bool HasLabel(int row) const { return labels.End(row) > labels.Begin(row); }
};

struct NceKernel {
  Terms terms;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = terms.classes.Begin(row);
    const float cost = lanes.Sum(terms.classes.End(row) - first,
                                 [&](int i) { return Softplus(terms.SignedMargin(first + i)); });
    lanes.Once([&] { out.Put(row, 0, terms.HasLabel(row) ? cost : 0); });
  }
};

struct NceSlopeKernel {
  Terms terms;
  ConstMatrixView arriving;
  float* slopes;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = terms.classes.Begin(row);
    const float factor = terms.HasLabel(row) ? terms.sign * arriving(row) : 0;
    lanes.For(terms.classes.End(row) - first, [&](int i) {
      const int entry = first + i;
      slopes[entry] = factor * Sigmoid(terms.SignedMargin(entry)) *
                      terms.score.LogSlope(terms.logits[entry], terms.classes.ids[entry]);
    });
  }
};

struct LogScoreKernel {
  Score score;
  MatrixView logits;

  PM_HOST_DEVICE void operator()(int row, int id) const {
    logits(row, id) = score.Log(logits(row, id), id);
  }
};

std::vector<double> ChancesBelow(LayerSetup& setup, int classes) {
  const auto& odds = setup.config().neg_sampling_dist();
  if (odds.empty()) return {};
  std::vector<double> below(odds.size() + 1);
  std::partial_sum(odds.begin(), odds.end(), below.begin() + 1);
  const double total = below.back();
  if (odds.size() != classes || !(total > 0 && std::isfinite(total)) ||
      std::ranges::min(odds) < 0) {
    setup.Reject("neg_sampling_dist",
                 Cat("neg_sampling_dist has ", Count(odds.size(), "value"), ", but needs ", classes,
                     ", none negative and not all 0. Leave it out to sample classes uniformly."));
  }
  for (double& chance : below) chance /= total;
  return below;
}

class Nce final : public Layer, public ClassScorer, public OnnxForm {
 public:
  explicit Nce(LayerSetup& setup)
      : noise_{NumClasses(setup), setup.options().Integer("num_neg_samples"), nullptr},
        classes_(setup, noise_.classes),
        sigmoid_(setup.options().Text("active_type") == "sigmoid"),
        stream_(SubKey(0, setup.config().name())),
        chance_below_(setup.device()) {
    constexpr int kMostDraws = 1 << 16;
    if (noise_.draws < 1 || noise_.draws > kMostDraws) {
      setup.Reject("num_neg_samples", Cat("num_neg_samples is ", noise_.draws,
                                          ", but needs to be from 1 to ", kMostDraws, "."));
    }
    if (const std::vector<double> below = ChancesBelow(setup, noise_.classes); !below.empty())
      noise_.chance_below = chance_below_.Upload(below).data;
  }

  void Forward(LayerCall& call) const override {
    const int rows = call.input(0).rows;
    if (int64_t{rows} * noise_.draws > std::numeric_limits<int>::max())
      call.Reject("a batch draws more than 2^31 classes. Lower num_neg_samples or batch_size.");
    ForEachElement(
        call.device(), rows, noise_.draws,
        DrawKernel{noise_, call.random_key(), stream_, call.input(0).numbers, Drawn(call)});
    for (const Slot slot : {kTrueLogits, kDrawnLogits}) {
      const Terms terms = TermsOf(call, slot);
      PutConstant(call.device(), 0, {{terms.logits, 1, terms.classes.num_entries}, false});
      classes_.AddProducts(call, terms.classes, terms.logits);
      ForEachRow(call.device(), rows, 16 * int64_t{noise_.draws},
                 NceKernel{terms, {call.output(), slot == kDrawnLogits}});
    }
  }

  // A row of padding would draw noise, and so have the optimiser visit classes that no row read.
  BatchPadding accepted_batch_padding() const override { return BatchPadding::kNone; }

  void Backward(LayerCall& call) const override {
    for (const Slot slot : {kTrueLogits, kDrawnLogits}) {
      const Terms terms = TermsOf(call, slot);
      SparseView by_class = terms.classes;
      const Slot room = slot == kTrueLogits ? kTrueSlopes : kDrawnSlopes;
      float* slopes = call.Scratch(room, by_class.num_entries, 1).data;
      ForEachRow(call.device(), by_class.rows, 16 * int64_t{noise_.draws},
                 NceSlopeKernel{terms, call.output_gradient(), slopes});
      by_class.values = slopes;
      classes_.Backward(call, by_class, kOne);
    }
  }

  int num_classes() const override { return noise_.classes; }

  void ScoreAll(LayerCall& call, MatrixView probabilities) const override {
    classes_.AllProducts(call, probabilities);
    ForEachElement(call.device(), probabilities.rows, probabilities.cols,
                   LogScoreKernel{{sigmoid_, classes_.bias(call)}, probabilities});
    std::ranges::find(Activations(), "softmax", &Activation::name)
        ->forward({call.device(), nullptr, probabilities, probabilities, {}});
  }

  void ScoreTop(LayerCall& call, View<int> ids, MatrixView probabilities) const override {
    const MatrixView all = call.Scratch(kAllClasses, ids.rows, num_classes());
    ScoreAll(call, all);
    TopK(call.device(), all, ids, probabilities);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue logits = classes_.AllLogits(call);
    return (sigmoid_ ? logits.Op("Neg").Op("Softplus").Op("Neg") : logits).Op("Softmax");
  }

 private:
  enum Slot { kDrawn, kTrueLogits, kDrawnLogits, kTrueSlopes, kDrawnSlopes, kOne, kAllClasses };

  View<int> Drawn(LayerCall& call) const {
    return call.Scratch<int>(kDrawn, call.input(0).rows, noise_.draws);
  }

  Terms TermsOf(LayerCall& call, Slot logits) const {
    const SparseView labels = call.input(classes_.num_features()).sparse;
    const SparseView drawn{.rows = labels.rows,
                           .cols = num_classes(),
                           .num_entries = labels.rows * noise_.draws,
                           .ids = Drawn(call).data,
                           .entries_per_row = noise_.draws};
    const SparseView classes = logits == kTrueLogits ? labels : drawn;
    return {.score = {sigmoid_, classes_.bias(call)},
            .noise = noise_,
            .labels = labels,
            .classes = classes,
            .sign = logits == kTrueLogits ? -1.f : 1.f,
            .logits = call.Scratch(logits, classes.num_entries, 1).data};
  }

  Noise noise_;
  UnitWeights classes_;
  bool sigmoid_;
  uint64_t stream_;
  Array<double> chance_below_;
};

const RegisterLayer<Nce> kNce({
    .type = "nce",
    .doc =
        "Noise-contrastive estimation, for very many classes. Each row draws k classes from q, in "
        "testing too. With o = f(b[c] + Σ W_i[c]·x_i) and B = k q(c), each of its labels costs "
        "-ln(o / (o + B)) and each drawn class -ln(B / (o + B)); a row with no label costs "
        "nothing. q is uniform, or in proportion to the field `neg_sampling_dist`. W_i has shape "
        "[classes, width of x_i] and starts at zero, and only the rows that were used are updated. "
        "The layer also predicts each class's o divided by the sum over all classes.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true, .has_parameter = true},
               {.name = "label",
                .kind = InputKind::kClassLabel,
                .as_wide_as = "num_classes",
                .all_labels = true}},
    .has_bias = true,
    .options = {NumClassesOption(),
                {"num_neg_samples", OptionType::kInteger, "10", "k."},
                {"active_type", OptionType::kText, "sigmoid", "f.", {"sigmoid", "exponential"}}},
    .fields = {"neg_sampling_dist"},
    .metrics = {"accuracy"},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "label" type: "data" }
                    layers { name: "cost" type: "nce" input: ["x", "label"] num_classes: 5
                             num_neg_samples: 3 neg_sampling_dist: [4, 2, 2, 1, 1] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
