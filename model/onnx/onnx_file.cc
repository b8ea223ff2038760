#include "model/onnx/onnx_file.h"

#ifdef PM_HAS_ONNX_SCHEMA
#include <onnx.pb.h>

namespace paddle_mini {
namespace {

void Declare(const std::string& name, OnnxType type, const std::vector<OnnxGraph::Axis>& axes,
             onnx::ValueInfoProto& info) {
  info.set_name(name);
  onnx::TypeProto::Tensor& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type));
  for (const OnnxGraph::Axis& axis : axes) {
    onnx::TensorShapeProto::Dimension& dim = *tensor.mutable_shape()->add_dim();
    const int* size = std::get_if<int>(&axis);
    size ? dim.set_dim_value(*size) : dim.set_dim_param(std::get<std::string>(axis));
  }
}

void SetAttribute(const OnnxAttribute& from, onnx::AttributeProto& to) {
  to.set_name(from.name);
  if (const int* whole = std::get_if<int>(&from.value)) {
    to.set_type(onnx::AttributeProto::INT);
    to.set_i(*whole);
  } else if (const float* number = std::get_if<float>(&from.value)) {
    to.set_type(onnx::AttributeProto::FLOAT);
    to.set_f(*number);
  } else if (const auto* list = std::get_if<OnnxDims>(&from.value)) {
    to.set_type(onnx::AttributeProto::INTS);
    to.mutable_ints()->Add(list->begin(), list->end());
  } else {
    to.set_type(onnx::AttributeProto::STRING);
    to.set_s(std::get<std::string>(from.value));
  }
}

void AddTensor(const OnnxGraph& from, const OnnxGraph::Tensor& tensor, onnx::GraphProto& graph) {
  if (tensor.is_input) return Declare(tensor.name, tensor.type, tensor.axes, *graph.add_input());
  if (tensor.op.empty()) {
    onnx::TensorProto& constant = *graph.add_initializer();
    constant.set_name(tensor.name);
    constant.set_data_type(static_cast<int>(tensor.type));
    for (const OnnxGraph::Axis& axis : tensor.axes) constant.add_dims(std::get<int>(axis));
    return constant.set_raw_data(tensor.bytes);
  }
  onnx::NodeProto& node = *graph.add_node();
  node.set_name(tensor.name);
  node.set_op_type(tensor.op);
  for (const int operand : tensor.operands) node.add_input(from.tensors()[operand].name);
  if (tensor.op == "TopK") node.add_output(tensor.name + "_values");
  node.add_output(tensor.name);
  for (const OnnxAttribute& attribute : tensor.attributes)
    SetAttribute(attribute, *node.add_attribute());
}

}  // namespace

std::string SerializeOnnx(const OnnxModel& model) {
  const std::vector<OnnxGraph::Tensor>& tensors = model.graph.tensors();
  std::vector<bool> is_read(tensors.size());
  is_read[model.output.id] = true;
  for (int id = model.output.id; id >= 0; --id) {
    for (const int operand : tensors[id].operands)
      is_read[operand] = is_read[operand] || is_read[id];
  }
  onnx::ModelProto file;
  constexpr int kIrVersionOfOpset = 8;
  file.set_ir_version(kIrVersionOfOpset);
  file.add_opset_import()->set_version(kOnnxOpset);
  file.mutable_opset_import(0)->set_domain("");
  file.set_producer_name("paddle_mini");
  onnx::GraphProto& graph = *file.mutable_graph();
  graph.set_name("paddle_mini");
  for (size_t id = 0; id < tensors.size(); ++id) {
    if (is_read[id] || tensors[id].is_input) AddTensor(model.graph, tensors[id], graph);
  }
  AddTensor(model.graph, {.name = "output", .op = "Identity", .operands = {model.output.id}},
            graph);
  Declare("output", model.output.type, model.output_axes, *graph.add_output());
  if (const size_t bytes = file.ByteSizeLong(); bytes > std::numeric_limits<int>::max()) {
    Fail("the ONNX file would have ", bytes >> 20,
         " MiB, but one can hold only 2048. Export each "
         "tower alone with --side, or train with smaller tables.");
  }
  return file.SerializeAsString();
}

}  // namespace paddle_mini
#else
std::string paddle_mini::SerializeOnnx(const OnnxModel& /*model*/) {
  Fail(
      "this build cannot write ONNX, because CMake did not find ONNX's schema, onnx.proto. "
      "Install it (on Debian, libonnx-dev) and build again.");
}
#endif
