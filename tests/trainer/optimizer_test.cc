#include "trainer/optim/optimizer.h"

#include "math/cpu/cpu_device.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/optim/update_call.h"

namespace paddle_mini {
namespace {

struct Textbook {
  std::string settings;
  // Moves one weight, given its mean gradient, the step from 1, and three numbers of state.
  void (*step)(double& w, double g, int t, double* state);
};

const Textbook kRules[] = {
    {"", [](double& w, double g, int, double*) { w -= 0.1 * g; }},
    {"gradient_reduction: SUM", [](double& w, double g, int, double*) { w -= 0.1 * 2 * g; }},
    {"algorithm: 'sgd'", [](double& w, double g, int, double*) { w -= 0.1 * 2 * g; }},
    {"momentum: 0.9 weight_decay: 0.2",
     [](double& w, double g, int, double* s) { w += s[0] = 0.9 * s[0] - 0.1 * (g + 0.2 * w); }},
    {"gradient_clipping_threshold: 0.2",
     [](double& w, double g, int, double*) { w -= 0.1 * std::clamp(g, -0.2, 0.2); }},
    {"learning_method: 'adagrad'",
     [](double& w, double g, int, double* s) { w -= 0.1 * g / std::sqrt((s[0] += g * g) + 1e-6); }},
    {"learning_method: 'rmsprop' momentum: 0.5",
     [](double& w, double g, int, double* s) {
       s[0] = 0.95 * s[0] + 0.05 * g * g;
       w += s[1] = 0.5 * s[1] - 0.1 * g / std::sqrt(s[0] + 1e-6);
     }},
    {"learning_method: 'adadelta' ada_epsilon: 0.01",
     [](double& w, double g, int, double* s) {
       s[0] = 0.95 * s[0] + 0.05 * g * g;
       const double delta = std::sqrt((s[1] + 0.01) / (s[0] + 0.01)) * g;
       s[1] = 0.95 * s[1] + 0.05 * delta * delta;
       w -= 0.1 * delta;
     }},
    {"learning_method: 'adam' adam_epsilon: 0.01 weight_decay: 0.2",
     [](double& w, double g, int t, double* s) {
       g += 0.2 * w;
       s[0] = 0.9 * s[0] + 0.1 * g;
       s[1] = 0.999 * s[1] + 0.001 * g * g;
       w -= 0.1 * s[0] / (1 - std::pow(0.9, t)) /
            (std::sqrt(s[1] / (1 - std::pow(0.999, t))) + 0.01);
     }},
    {"learning_method: 'adamw' adam_epsilon: 0.01 weight_decay: 0.2",
     [](double& w, double g, int t, double* s) {
       s[0] = 0.9 * s[0] + 0.1 * g;
       s[1] = 0.999 * s[1] + 0.001 * g * g;
       w -= 0.1 * (0.2 * w + s[0] / (1 - std::pow(0.9, t)) /
                                 (std::sqrt(s[1] / (1 - std::pow(0.999, t))) + 0.01));
     }},
};

// The objective is the sum of x w, so the gradient of w is the sum of the rows of x.
class Rig {
 public:
  Rig(Device& device, const Shape& x, const std::string& settings,
      const std::string& parameter = "")
      : config_(
            ParseConfig(Cat(R"(model_config { layers { name: "x" type: "data" }
            layers { name: "y" type: "fc" input: "x" parameter: "w" size: 1 bias: false }
            layers { name: "cost" type: "sum_cost" input: "y" } parameters { name: "w" initial_std: 1 )",
                            parameter, " } } opt_config { learning_rate: 0.1 ", settings, " }"))),
        network_(Graph(config_), {{"x", x}}, device),
        weights_(InitialWeights(device, network_.parameters(), 1)),
        workspace_(network_, weights_, {.targets = {2}, .gradients = Plan::Gradients::kParameters}),
        optimizer_(config_, weights_, workspace_) {}

  std::vector<float> weights() const { return Download(weights_[0]); }

  void Step(const Rows& x, double objective = 0) {
    const Feed feed = {x};
    workspace_.Load(feed);
    optimizer_.Prepare({.batch = batch_++}, x.count);
    workspace_.Forward();
    workspace_.Backward();
    optimizer_.Update(Uploaded(network_.device(), std::vector{objective}).data());
    workspace_.ClearParameterGradients();
  }

 private:
  Config config_;
  Network network_;
  Weights weights_;
  Workspace workspace_;
  Optimizer optimizer_;
  int batch_ = 0;
};

using Optimizers = OnDevice;
PM_TEST_ON_EVERY_DEVICE(Optimizers);

TEST_P(Optimizers, FollowTheTextbook) {
  constexpr int kWidth = 1100;
  for (const Textbook& rule : kRules) {
    Rig rig(device(), {kWidth}, rule.settings);
    const std::vector<float> start = rig.weights();
    std::vector<double> expected(start.begin(), start.end()), state(3 * kWidth);
    for (int t = 1; t <= 4; ++t) {
      const std::vector<float> x = RandomValues(2 * kWidth, t);
      rig.Step({.width = kWidth, .count = 2, .values = x});
      for (int i = 0; i < kWidth; ++i)
        rule.step(expected[i], (x[i] + x[kWidth + i]) / 2.0, t, &state[3 * i]);
    }
    EXPECT_TRUE(AllNear(rig.weights(), expected)) << rule.settings;
  }
}

TEST_P(Optimizers, UpdateARepeatedRowOnceAndLeaveUnreadRowsAlone) {
  for (const Textbook& rule : kRules) {
    Rig rig(device(), {2000, Form::kIds}, rule.settings);
    const std::vector<float> start = rig.weights();
    std::vector<double> expected(start.begin(), start.end());
    double state[3][3] = {};
    rig.Step({.form = Form::kIds, .width = 2000, .count = 2, .ids = {7, 7}});
    rule.step(expected[7], 1, 1, state[0]);
    rig.Step({.form = Form::kIds, .width = 2000, .count = 2, .ids = {1999, 0}});
    rule.step(expected[1999], 0.5, 2, state[1]);
    rule.step(expected[0], 0.5, 2, state[2]);
    EXPECT_TRUE(AllNear(rig.weights(), expected)) << rule.settings;
  }
}

TEST_P(Optimizers, HonourNormClippingAndEachParametersSettings) {
  const auto after = [&](const std::string& settings, const std::string& parameter,
                         double objective = 0) {
    const bool sparse = parameter == "sparse_update: true";
    Rig rig(device(), {2, sparse ? Form::kSparse : Form::kDense}, settings, parameter);
    const std::vector<float> start = rig.weights();
    rig.Step(sparse ? Rows{Form::kSparse, 2, 1, {3, -4}, {0, 1}, {0, 2}}
                    : Rows{Form::kDense, 2, 1, {3, -4}},
             objective);
    const std::vector<float> end = rig.weights();
    return parameter.starts_with("decay_rate_l1")
               ? end
               : std::vector{end[0] - start[0], end[1] - start[1]};
  };
  EXPECT_TRUE(AllNear(after("gradient_clipping_norm: 1", ""), std::vector{-0.06, 0.08}));
  EXPECT_TRUE(
      AllNear(after("gradient_clipping_norm: 1", "sparse_update: true"), std::vector{-0.06, 0.08}));
  EXPECT_TRUE(AllNear(after("gradient_clipping_norm: 6", ""), std::vector{-0.3, 0.4}));
  EXPECT_TRUE(AllNear(
      after("weight_decay: 9", "learning_rate: 2 decay_rate: 0 gradient_clipping_threshold: 3.5"),
      std::vector{-0.6, 0.7}));
  EXPECT_TRUE(AllNear(after("", "decay_rate_l1: 100"), std::vector{0.0, 0.0}));
  EXPECT_TRUE(AllNear(after("", "is_static: true"), std::vector{0.0, 0.0}));
  EXPECT_TRUE(AllNear(after("", "", NAN), std::vector{0.0, 0.0}));
}

// An update rule gets this test by being registered.
TEST_P(Optimizers, AllAgreeWithTheCpuOnDenseWeightsAndOnTables) {
  constexpr int kWidth = 1100;
  const auto train = [&](Device& where, const std::string& method, Form form) {
    Rig rig(where, {kWidth, form}, Cat("weight_decay: 0.1 learning_method: ", Quote(method)));
    for (int t = 1; t <= 3; ++t) {
      rig.Step(form == Form::kDense
                   ? Rows{.width = kWidth, .count = 1, .values = RandomValues(kWidth, t)}
                   : Rows{.form = form, .width = kWidth, .count = 3, .ids = {7, 100 * t, 7}});
    }
    return rig.weights();
  };
  CpuDevice cpu;
  for (const std::string& method : Registry<UpdateRuleSpec>::Types()) {
    for (const Form form : {Form::kDense, Form::kIds})
      EXPECT_TRUE(AllNear(train(device(), method, form), train(cpu, method, form))) << method;
  }
}

TEST(Schedules, GiveTheRatesOfTheirFormulas) {
  const auto rate = [](const std::string& name, double a = 0, double b = 0,
                       const std::string& more = "") {
    return ReadSchedule(ParseConfig(Cat("opt_config { learning_rate: 2 learning_rate_schedule: '",
                                        name, "' learning_rate_decay_a: ", a,
                                        " learning_rate_decay_b: ", b, " ", more, " }")))(
        {.pass = 1, .batch = 4, .samples = 30, .total_batches = 12});
  };
  EXPECT_DOUBLE_EQ(rate("constant"), 2);
  EXPECT_DOUBLE_EQ(rate("poly", 0.1, 0.5), 1);
  EXPECT_DOUBLE_EQ(rate("caffe_poly", 60, 2), 0.5);
  EXPECT_DOUBLE_EQ(rate("caffe_poly", 20, 2), 0);
  EXPECT_DOUBLE_EQ(rate("exp", 0.25, 20), 0.25);
  EXPECT_DOUBLE_EQ(rate("discexp", 0.25, 20), 0.5);
  EXPECT_DOUBLE_EQ(rate("linear", 0.05, 0.1), 0.5);
  EXPECT_DOUBLE_EQ(rate("linear", 1, 0.1), 0.1);
  EXPECT_DOUBLE_EQ(rate("manual", 0, 0, "learning_rate_args: '10:1,30:0.5,90:0.1'"), 1);
  EXPECT_DOUBLE_EQ(rate("manual", 0, 0, "learning_rate_args: '10:1,20:0.1'"), 0.2);
  EXPECT_DOUBLE_EQ(rate("pass_manual", 0, 0, "learning_rate_args: '0:1,1:0.5,2:0.1'"), 1);
  EXPECT_DOUBLE_EQ(rate("cosine"), 1.5);
  EXPECT_DOUBLE_EQ(rate("cosine", 0, 0, "warmup_batches: 10"), 0.75);
}

}  // namespace
}  // namespace paddle_mini
