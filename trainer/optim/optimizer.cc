#include "trainer/optim/optimizer.h"

#include <algorithm>
#include <cmath>

#include "math/cpu/cpu_device.h"
#include "math/dense.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

// On the CPU, long enough to hide the cost of starting one. A GPU's warp waits for memory once for
// each 32 weights of its span.
int SpanLength(const Device& device) { return device.is_host() ? 512 : 64; }

const UpdateRuleSpec& RuleOf(const Config& config) {
  return Registry<UpdateRuleSpec>::Find(
      config.proto.opt_config().learning_method(),
      config.source.At("opt_config.learning_method") + "unknown learning_method");
}

}  // namespace

void CheckOptimizerConfig(const Config& config) {
  const OptimizationConfig& opt = config.proto.opt_config();
  const auto require = [&](bool holds, const std::string& field, const auto& value,
                           std::string_view need) {
    if (!holds)
      Fail(config.source.At("opt_config." + field), field, " is ", value, ", but needs to be ",
           need, ".");
  };
  const auto not_negative = [&](const std::string& field, double value) {
    require(value >= 0 && std::isfinite(static_cast<float>(value)), field, value,
            "a finite number, 0 or more");
  };
  const auto share = [&](const std::string& field, double value) {
    require(value >= 0 && value < 1, field, value, "at least 0 and below 1");
  };
  const auto positive = [&](const std::string& field, double value) {
    require(std::isnormal(static_cast<float>(value)) && value > 0, field, value,
            "a finite number above 0");
  };
  if (!opt.has_learning_rate()) {
    Fail(config.source.At("opt_config"),
         "training needs a learning_rate. A good start is opt_config { "
         "learning_method: \"adam\" learning_rate: 0.001 batch_size: 128 }.");
  }
  require(opt.batch_size() > 0, "batch_size", opt.batch_size(), "1 or more");
  not_negative("learning_rate", opt.learning_rate());
  not_negative("weight_decay", opt.weight_decay());
  not_negative("warmup_batches", static_cast<double>(opt.warmup_batches()));
  not_negative("gradient_clipping_threshold", opt.gradient_clipping_threshold());
  not_negative("gradient_clipping_norm", opt.gradient_clipping_norm());
  share("momentum", opt.momentum());
  share("ada_rou", opt.ada_rou());
  share("adam_beta1", opt.adam_beta1());
  share("adam_beta2", opt.adam_beta2());
  positive("ada_epsilon", opt.ada_epsilon());
  positive("adam_epsilon", opt.adam_epsilon());
  require(RuleOf(config).takes_momentum || opt.momentum() == 0, "momentum", opt.momentum(),
          Cat("0, as ", opt.learning_method(), " has momentum of its own"));
  not_negative("average_window", opt.average_window());
  require(opt.max_average_window() > 0 || opt.average_window() == 0, "max_average_window",
          opt.max_average_window(), "1 or more");
  require(opt.algorithm().ends_with("sgd"), "algorithm", Quote(opt.algorithm()),
          "\"sgd\" or left out");
  ReadSchedule(config);
}

bool SumsGradients(const OptimizationConfig& config) {
  return config.has_gradient_reduction() ? config.gradient_reduction() == OptimizationConfig::SUM
                                         : config.has_algorithm();
}

void RequireTrainingMemory(const Config& config, const Network& network) {
  const bool has_velocity =
      std::ranges::any_of(network.parameters(), [&](const Parameter& parameter) {
        return parameter.momentum.value_or(config.proto.opt_config().momentum()) > 0;
      });
  const int states = RuleOf(config).num_states + (has_velocity ? 1 : 0) +
                     (config.proto.opt_config().average_window() > 0 ? 1 : 0);
  RequireParameterRoom(network.device(), network.parameters(), 2 + states);
}

Optimizer::Optimizer(const Config& config, Weights& weights, std::span<Workspace* const> slices,
                     std::span<const ParameterId> only)
    : config_(config.proto.opt_config()),
      rule_(RuleOf(config)),
      schedule_(ReadSchedule(config)),
      first_slice_(*slices[0]),
      device_(first_slice_.network().device()),
      dense_spans_(device_),
      step_(device_) {
  std::vector<WeightSpan> spans;
  for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
    ParameterGradient* gradient = slices[0]->parameter_gradient(i);
    if (!gradient || (!only.empty() && std::ranges::count(only, i, &ParameterId::index) == 0))
      continue;
    WeightSpan span = FirstSpan(slices[0]->network().parameters()[i], weights[i]);
    if (gradient->whole()) {
      AddDense(span, weights[i].size(), i, slices, spans);
      continue;
    }
    span.count = weights[i].cols();
    tables_.push_back({{}, Array<WeightSpan>(device_)});
    tables_.back().first_row.Upload({&span, 1});
    for (Workspace* slice : slices)
      tables_.back().gradients.push_back(slice->parameter_gradient(i)->rows());
  }
  dense_spans_.Upload(spans);
  for (Workspace* slice : slices) {
    slice->ClearParameterGradients();
    shares_.push_back({{}, Matrix(device_), Array<double>(device_, 1, 1)});
  }
}

void Optimizer::AddDense(WeightSpan span, size_t size, int parameter,
                         std::span<Workspace* const> slices, std::vector<WeightSpan>& spans) {
  std::vector<const float*> gradients;
  for (Workspace* slice : slices)
    gradients.push_back(slice->parameter_gradient(parameter)->whole()->Sum().data);
  for (size_t done = 0; done < size; done += span.count) {
    span.count = static_cast<int>(std::min<size_t>(size - done, SpanLength(device_)));
    span.gradient = gradients[0] + done;
    spans.push_back(span);
    span.Advance(span.count);
    for (size_t slice = 1; slice < slices.size(); ++slice)
      other_gradients_.push_back(gradients[slice] + done);
  }
}

WeightSpan Optimizer::FirstSpan(const Parameter& parameter, Matrix& values) {
  const auto new_state = [&] {
    states_.emplace_back(device_, parameter.rows, parameter.cols).Zero();
    return states_.back().data();
  };
  const float clipping = parameter.clipping > 0
                             ? parameter.clipping
                             : static_cast<float>(config_.gradient_clipping_threshold());
  WeightSpan span{.values = values.data(),
                  .rate = parameter.learning_rate,
                  .momentum = parameter.momentum.value_or(config_.momentum()),
                  .decay = parameter.decay.value_or(config_.weight_decay()),
                  .decay_l1 = parameter.decay_l1,
                  .clipping = clipping > 0 ? clipping : INFINITY};
  if (span.momentum >= 1 || (span.momentum > 0 && !rule_.takes_momentum)) {
    Fail(parameter.where, "momentum is ", span.momentum, ", but with ", rule_.type, " needs to be ",
         rule_.takes_momentum ? "below 1." : "0.");
  }
  for (int i = 0; i < rule_.num_states; ++i) span.states[i] = new_state();
  if (span.momentum > 0) span.velocity = new_state();
  return span;
}

double Optimizer::Prepare(const Position& position, double batch_samples) {
  const double rate = schedule_(position);
  StepValues values{
      .rate = static_cast<float>(rate),
      .gradient_scale = SumsGradients(config_) ? 1 : 1 / static_cast<float>(batch_samples)};
  const RuleSettings settings{static_cast<float>(config_.ada_epsilon()),
                              static_cast<float>(config_.ada_rou()), config_.adam_beta1(),
                              config_.adam_beta2(), static_cast<float>(config_.adam_epsilon())};
  rule_.prepare(settings, position.batch + 1, values);
  step_.Upload({&values, 1});
  return rate;
}

void Optimizer::ForEachShare(const std::function<void(int)>& visit) {
  if (shares_.size() == 1) return visit(0);
  static_cast<CpuDevice&>(device_).ParallelFor(static_cast<int>(shares_.size()), INT64_MAX,
                                               [&](int begin, int end) {
                                                 for (int share = begin; share < end; ++share)
                                                   visit(share);
                                               });
}

void Optimizer::CollectGradients(int share) {
  const auto slices = static_cast<int>(shares_.size());
  const auto edge = [&](int64_t index) {
    return static_cast<int>(dense_spans_.rows() * index / slices);
  };
  const int first = edge(share);
  std::vector<WeightSpans>& groups = shares_[share].groups;
  groups.assign({{dense_spans_.data() + first, edge(share + 1) - first, SpanLength(device_)}});
  if (slices > 1) {
    AddToGradients(
        device_, groups[0],
        {other_gradients_.data() + int64_t{first} * (slices - 1), groups[0].count, slices - 1});
  }
  for (const Table& table : tables_) {
    RowGradient& own = *table.gradients[share];
    const RowGradient::Touched touched =
        slices == 1 ? own.touched() : own.SumShare(table.gradients, share);
    groups.push_back({table.first_row.data(), touched.values.rows, touched.values.cols, touched});
  }
}

void Optimizer::AddUpSquares(UpdateShare& share) {
  share.squared_norm.Zero();
  for (const WeightSpans& weights : share.groups) {
    SquareGradients(device_, weights, share.squares.Resize(weights.count, 1));
    AddColumnTotals(device_, 1, share.squares.view(), share.squared_norm.data());
  }
}

void Optimizer::Update(const double* objective) {
  first_slice_.CompleteParameterGradients();
  UpdateCall call{.step = step_.data(),
                  .objective = objective,
                  .most_norm = static_cast<float>(config_.gradient_clipping_norm()),
                  .decouples_decay = rule_.decouples_decay};
  if (call.most_norm > 0) {
    ForEachShare([this](int share) {
      CollectGradients(share);
      AddUpSquares(shares_[share]);
    });
    double* total = shares_[0].squared_norm.data();
    for (size_t i = 1; i < shares_.size(); ++i) *total += *shares_[i].squared_norm.data();
    call.squared_norm = total;
  }
  ForEachShare([this, &call](int share) {
    if (!call.squared_norm) CollectGradients(share);
    UpdateCall own = call;
    for (const WeightSpans& weights : shares_[share].groups) {
      own.weights = weights;
      rule_.update(device_, own);
    }
  });
}

}  // namespace paddle_mini
