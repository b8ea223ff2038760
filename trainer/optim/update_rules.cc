#include "trainer/update_rule.h"

namespace paddle_mini {
namespace {

struct Sgd {
  static constexpr int kStates = 0;

  Sgd() = default;
  Sgd(const RuleSettings& /*settings*/, int64_t /*step*/) {}

  PM_HOST_DEVICE float operator()(float gradient, float& /*first*/, float& /*second*/) const {
    return gradient;
  }
};

// Duchi, Hazan and Singer, 2011.
struct Adagrad {
  static constexpr int kStates = 1;
  float epsilon;

  Adagrad() = default;
  Adagrad(const RuleSettings& settings, int64_t /*step*/) : epsilon(settings.ada_epsilon) {}

  PM_HOST_DEVICE float operator()(float gradient, float& squares, float& /*second*/) const {
    squares += gradient * gradient;
    return gradient / Sqrt(squares + epsilon);
  }
};

// Tieleman and Hinton, 2012.
struct RmsProp {
  static constexpr int kStates = 1;
  float epsilon;
  float keep;

  RmsProp() = default;
  RmsProp(const RuleSettings& settings, int64_t /*step*/)
      : epsilon(settings.ada_epsilon), keep(settings.ada_rou) {}

  PM_HOST_DEVICE float operator()(float gradient, float& squares, float& /*second*/) const {
    squares = keep * squares + (1 - keep) * gradient * gradient;
    return gradient / Sqrt(squares + epsilon);
  }
};

// Zeiler, 2012.
struct Adadelta : RmsProp {
  static constexpr int kStates = 2;
  using RmsProp::RmsProp;

  PM_HOST_DEVICE float operator()(float gradient, float& squares, float& squared_steps) const {
    const float step =
        RmsProp::operator()(gradient, squares, squared_steps) * Sqrt(squared_steps + epsilon);
    squared_steps = keep * squared_steps + (1 - keep) * step * step;
    return step;
  }
};

// Kingma and Ba, 2015, Algorithm 1, with both bias corrections folded into two constants.
struct Adam {
  static constexpr int kStates = 2;
  float first_share;
  float second_share;
  float factor;
  float epsilon;

  Adam() = default;
  Adam(const RuleSettings& settings, int64_t step)
      : first_share(static_cast<float>(1 - settings.adam_beta1)),
        second_share(static_cast<float>(1 - settings.adam_beta2)) {
    const double root = std::sqrt(1 - std::pow(settings.adam_beta2, step));
    factor = static_cast<float>(root / (1 - std::pow(settings.adam_beta1, step)));
    epsilon = static_cast<float>(settings.adam_epsilon * root);
  }

  PM_HOST_DEVICE float operator()(float gradient, float& mean, float& squares) const {
    mean += first_share * (gradient - mean);
    squares += second_share * (gradient * gradient - squares);
    return factor * mean / (Sqrt(squares) + epsilon);
  }
};

const RegisterUpdateRule<Sgd> kMomentum({.type = "momentum"});
const RegisterUpdateRule<Adagrad> kAdagrad({.type = "adagrad"});
const RegisterUpdateRule<RmsProp> kRmsProp({.type = "rmsprop"});
const RegisterUpdateRule<Adadelta> kAdadelta({.type = "adadelta"});
const RegisterUpdateRule<Adam> kAdam({.type = "adam", .takes_momentum = false});
// Loshchilov and Hutter, 2019.
const RegisterUpdateRule<Adam> kAdamW({.type = "adamw",
                                       .takes_momentum = false,
                                       .decouples_decay = true});

struct SquareKernel {
  WeightSpans weights;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int index, Lanes lanes) const {
    const WeightSpan span = weights.Has(index) ? weights.At(index) : WeightSpan{};
    const float sum =
        lanes.Sum(span.count, [&](int i) { return span.gradient[i] * span.gradient[i]; });
    lanes.Once([&] { out(index) = sum; });
  }
};

struct AddOthersKernel {
  const WeightSpan* spans;
  View<const float* const> others;

  PM_HOST_DEVICE void operator()(int index, cpu::VectorLanes lanes) const {
    auto* sums = const_cast<float*>(spans[index].gradient);  // Const only for update rules.
    for (int slice = 0; slice < others.cols; ++slice) {
      const float* terms = others(index, slice);
      lanes.For(spans[index].count, [&](int i) { sums[i] += terms[i]; });
    }
  }
};

}  // namespace

void AddToGradients(Device& device, const WeightSpans& weights, View<const float* const> others) {
  cpu::RunLoop(device, weights.count, others.size() * weights.typical_length,
               cpu::RowLoop<AddOthersKernel>{{weights.spans, others}});
}

void SquareGradients(Device& device, const WeightSpans& weights, MatrixView out) {
  ForEachRow(device, weights.count, weights.typical_length, SquareKernel{weights, out});
}

}  // namespace paddle_mini
