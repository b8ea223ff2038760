#pragma once

#include <functional>
#include <memory>

#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

class ProjectionConfig;

// One input's part in a mixed or concat2 layer. It keeps nothing in scratch from call to call.
class Projection {
 public:
  struct Setup {
    LayerSetup& layer;
    const ProjectionConfig& config;
    int input;
    // The width to take where neither the input nor output_size decides it, if the layer has one.
    std::function<int()> layer_size = {};

    int input_width() const { return layer.input(input).width; }
    int RequiredSize() const;
    [[noreturn]] void Reject(const std::string& problem) const;
  };

  Projection(const Setup& setup, int64_t width);
  virtual ~Projection() = default;

  int width() const { return width_; }
  virtual void Forward(LayerCall& call, Gradient::Target out) const = 0;
  virtual void Backward(LayerCall& call, ConstMatrixView dy) const = 0;
  virtual OnnxValue ToOnnx(OnnxCall& call) const = 0;

 protected:
  int input() const { return input_; }

 private:
  int input_;
  int width_;
};

// What a projection needs of its input. Throws for a type or a field that is not known.
const InputSpec& InputOf(const ProjectionConfig& config);

std::unique_ptr<Projection> MakeProjection(const Projection::Setup& setup);

// These two are for projection.cc.
int64_t PaddingRows(const ProjectionConfig& context);
std::unique_ptr<Projection> MakeContextProjection(const Projection::Setup& setup);

}  // namespace paddle_mini
