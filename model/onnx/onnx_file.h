#pragma once

#include "model/onnx/onnx_model.h"

namespace paddle_mini {

// The bytes of an .onnx file. It fails in a build that was made without ONNX's schema.
std::string SerializeOnnx(const OnnxModel& model);

}  // namespace paddle_mini
