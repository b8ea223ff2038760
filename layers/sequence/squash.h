#pragma once

#include "math/scalar.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {

// An activation inside a gated cell. It is a value and not a type, so that a cell is one kernel
// whichever it is given.
class Squash {
 public:
  static OptionSpec Option(std::string name, std::string default_value, std::string doc) {
    return {std::move(name),
            OptionType::kText,
            std::move(default_value),
            std::move(doc),
            {"sigmoid", "tanh", "relu", "linear", ""}};
  }

  Squash(const LayerSetup& setup, const std::string& option) {
    const std::string& name = setup.options().Text(option);
    kind_ = name == "sigmoid" ? kSigmoid
            : name == "tanh"  ? kTanh
            : name == "relu"  ? kRelu
                              : kLinear;
    constant_ = kind_ == kSigmoid ? 0 : 1;
    linear_ = 1 - constant_;
    square_ = kind_ == kSigmoid || kind_ == kTanh ? -1 : 0;
  }

  // out[i] = f(x(i)). The choice is made outside the loop, which then vectorises.
  template <class Lanes, class X>
  PM_HOST_DEVICE void Map(Lanes lanes, int count, float* out, const X& x) const {
    switch (kind_) {
      case kSigmoid:
        return lanes.For(count, [&](int i) { out[i] = Sigmoid(x(i)); });
      case kTanh:
        return lanes.For(count, [&](int i) { out[i] = Tanh(x(i)); });
      default:
        const float floor = kind_ == kRelu ? 0 : -kInfinity;
        return lanes.For(count, [&](int i) { out[i] = Max(x(i), floor); });
    }
  }

  // The derivative, from the output y: y - y², 1 - y², or 1 or 0.
  PM_HOST_DEVICE float Slope(float y) const {
    const float dead = kind_ == kRelu ? 0 : -kInfinity;
    return y <= dead ? 0 : constant_ + y * (linear_ + y * square_);
  }

 private:
  enum Kind { kSigmoid, kTanh, kRelu, kLinear } kind_;
  float constant_;
  float linear_;
  float square_;
};

}  // namespace paddle_mini
