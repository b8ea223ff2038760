#include "paddle_mini/check/gradient_check.h"

#include "math/cpu/cpu_device.h"
#include "math/dense.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

// a + b, with a chosen mistake in the gradient of b.
class FlawedSum final : public Layer {
 public:
  explicit FlawedSum(LayerSetup& setup)
      : factor_(setup.options().Number("factor")), overwrites_(setup.options().Flag("overwrites")) {
    setup.SetOutputWidth(setup.input(0).width);
  }

  void Forward(LayerCall& call) const override {
    for (int i = 0; i < 2; ++i)
      PutScaled(call.device(), 1, call.input(i).value, {call.output(), i > 0});
  }

  void Backward(LayerCall& call) const override {
    for (int i = 0; i < 2; ++i) {
      Gradient::Target target = NextOrNone(call.input_gradient(i));
      target.add &= i == 0 || !overwrites_;
      if (target) PutScaled(call.device(), i == 0 ? 1 : factor_, call.output_gradient(), target);
    }
  }

 private:
  float factor_;
  bool overwrites_;
};

const RegisterLayer<FlawedSum> kFlawedSum({
    .type = "flawed_sum",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{"a", InputKind::kDense},
               {.name = "b", .kind = InputKind::kDense, .as_wide_as = "a"}},
    .options = {{"factor", OptionType::kNumber, "1", ""},
                {"overwrites", OptionType::kFlag, "false", ""}},
    .example =
        R"(layers { name: "a" type: "data" size: 2 } layers { name: "y" type: "flawed_sum" input: ["a", "a"] })",
});

constexpr int kSeeds = 100;

Network FlawedNetwork(Device& device, const std::string& flaw, const std::string& activation = "",
                      const std::string& after = "") {
  return NetworkOf(
      Cat(R"(layers { name: "a" type: "data" size: 3 } layers { name: "b" type: "data" }
                          layers { name: "y" type: "flawed_sum" input: ["a", "b"] options { )",
          flaw, " } active_type: ", Quote(activation), " }", after),
      device);
}

void ExpectPasses(const Network& network, int seeds) {
  for (int seed = 1; seed <= seeds; ++seed) {
    const GradientReport report = CheckGradients(network, seed);
    ASSERT_FALSE(report.items.empty());
    ASSERT_TRUE(report.passed()) << "seed " << seed << "\n" << report.Table();
  }
}

TEST(GradientCheck, PassesEveryLayerOnEverySeed) {
  CpuDevice cpu;
  for (const std::string& type : LayerRegistry::Types()) {
    SCOPED_TRACE(type);
    // A composite has many weights to nudge, and no backward pass of its own.
    ExpectPasses(ExampleNetwork(type, cpu), LayerRegistry::Find(type, "").expand ? 3 : kSeeds);
  }
}

TEST(GradientCheck, PassesEveryActivationOnEverySeed) {
  CpuDevice cpu;
  for (const Activation& activation : Activations()) {
    SCOPED_TRACE(activation.name);
    const int size = activation.name == "sequence_softmax" ? 1 : 2;
    ExpectPasses(
        NetworkOf(
            Cat(R"(layers { name: "x" type: "data" size: 2 } layers { name: "y" type: "fc" input: "x" size: )",
                size, " active_type: ", Quote(activation.name), " }"),
            cpu),
        kSeeds);
  }
}

TEST(GradientCheck, PassesAGraphWithSharingDropoutLearnedWeightsAndSeveralCosts) {
  CpuDevice cpu;
  ExpectPasses(NetworkOf(R"(
      layers { name: "x" type: "data" size: 3 }
      layers { name: "class" type: "data" size: 3 }
      layers { name: "grade" type: "data" }
      layers { name: "h1" type: "fc" input: "x" parameter: "shared" size: 3 active_type: "relu" drop_rate: 0.3 }
      layers { name: "h2" type: "fc" input: ["h1", "x"] parameter: ["shared", "frozen"] size: 3 active_type: "tanh" }
      layers { name: "p" type: "fc" input: "h2" active_type: "softmax" }
      layers { name: "weight" type: "fc" input: "h1" size: 1 active_type: "sigmoid" }
      layers { name: "score" type: "cos" input: ["p", "x"] }
      layers { name: "c1" type: "multi-class-cross-entropy" input: ["p", "class", "weight"] coeff: 0.5 }
      layers { name: "c2" type: "lambda_cost" input: ["score", "grade", "weight"] max_sort_size: 2 coeff: 3 }
      layers { name: "c3" type: "hsigmoid" input: ["h2", "class", "weight"] }
      layers { name: "c4" type: "sum_cost" input: "c3" }
      parameters { name: "frozen" is_static: true })",
                         cpu),
               20);
}

TEST(GradientCheck, FailsOnlyTheInputThatIsOnePercentOff) {
  CpuDevice cpu;
  const std::string deep = R"(layers { name: "label" type: "data" size: 4 }
      layers { name: "p" type: "fc" input: "y" active_type: "softmax" }
      layers { name: "cost" type: "multi-class-cross-entropy" input: ["p", "label"] })";
  for (const Network& network :
       {FlawedNetwork(cpu, R"(key: "factor" value: "1.01")"),
        FlawedNetwork(cpu, R"(key: "factor" value: "0.99")", "relu", deep)}) {
    for (int seed = 1; seed <= kSeeds; ++seed) {
      const GradientReport report = CheckGradients(network, seed);
      ASSERT_FALSE(report.passed()) << "seed " << seed;
      for (const GradientReport::Item& item : report.items)
        ASSERT_EQ(item.problem.empty(), item.name != "b") << report.Table();
    }
  }
}

TEST(GradientCheck, FailsAMissingNonFiniteOrOverwrittenGradient) {
  CpuDevice cpu;
  for (const char* flaw : {R"(key: "factor" value: "0")", R"(key: "factor" value: "3e38")",
                           R"(key: "overwrites" value: "true")"}) {
    EXPECT_FALSE(CheckGradients(FlawedNetwork(cpu, flaw), 1).passed()) << flaw;
  }
}

TEST(GradientCheck, StepsRoundKinksAndStillSeesAWrongLayer) {
  CpuDevice cpu;
  const Rows zeros{.width = 3, .count = 2, .values = std::vector<float>(6)};
  const GradientReport at_zero = CheckGradients(
      FlawedNetwork(cpu, R"(key: "factor" value: "1")", "relu"), 1, Feed{zeros, zeros});
  EXPECT_TRUE(at_zero.passed());
  EXPECT_EQ(at_zero.items[0].stepped_round, 6);
  EXPECT_FALSE(CheckGradients(FlawedNetwork(cpu, R"(key: "factor" value: "1.01")", "relu"), 1,
                              Feed{zeros, zeros})
                   .passed());

  const Feed on_margin = {{.width = 1, .count = 2, .values = {1, -1}},
                          {.form = Form::kIds, .width = 1, .count = 2, .ids = {1, 0}}};
  const GradientReport hinge = CheckGradients(ExampleNetwork("hinge_loss", cpu), 1, on_margin);
  EXPECT_TRUE(hinge.passed());
  EXPECT_EQ(hinge.items[0].stepped_round, 2);
}

}  // namespace
}  // namespace paddle_mini
