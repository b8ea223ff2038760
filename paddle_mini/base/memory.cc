#include "paddle_mini/base/memory.h"

#include "math/cpu/limits.h"
#include "paddle_mini/graph/network.h"

namespace paddle_mini {
namespace {

void Require(double bytes, size_t limit, std::string_view what, std::string_view advice) {
  if (bytes <= static_cast<double>(limit)) return;
  Fail(what, " needs ", InBinaryUnits(bytes), " of memory, but there are only ",
       InBinaryUnits(static_cast<double>(limit)), ". ", advice);
}

// At least how many values a node holds for each row.
double ValuesOfRow(const Network& network, int index) {
  const Graph::Node& config = network.graph().node(index);
  const Network::Node& node = network.node(index);
  double values = node.shape.form != Form::kDense ? 0 : config.is_data() ? 1 : 2;
  values *= node.shape.width;
  for (size_t i = 0; i < config.inputs.size(); ++i) {
    const InputKind kind = config.inputs[i].spec->kind;
    const bool written_out = network.node(config.inputs[i].node).shape.form != Form::kDense &&
                             (kind <= InputKind::kLabelSet && kind != InputKind::kFeatures);
    if (written_out) values += node.ports[i].width;
  }
  return values;
}

}  // namespace

std::string InBinaryUnits(double bytes) {
  return bytes < (1 << 30) ? Short(bytes / (1 << 20)) + " MiB"
                           : Short(bytes / (1 << 30), 6) + " GiB";
}

void RequireRoom(double bytes, std::string_view what, std::string_view advice) {
  Require(bytes, cpu::MemoryLimit(), what, advice);
}

void RequireParameterRoom(Device& device, std::span<const Parameter> parameters, int copies) {
  double bytes = 0;
  for (const Parameter& parameter : parameters) {
    bytes +=
        static_cast<double>(parameter.size()) * sizeof(float) * (parameter.is_static ? 1 : copies);
  }
  if (bytes <= static_cast<double>(device.MemoryBytes())) return;
  const Parameter& largest = *std::ranges::max_element(parameters, {}, &Parameter::size);
  Fail(largest.where, "it has ", largest.rows, " x ", largest.cols, " values. The model needs ",
       InBinaryUnits(bytes), " in all, but there are only ",
       InBinaryUnits(static_cast<double>(device.MemoryBytes())),
       ". Use a smaller size, or fewer features.");
}

void RequireBatchRoom(const Network& network, int64_t rows) {
  double values = 0;
  int widest = 0;
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    values += ValuesOfRow(network, node);
    if (ValuesOfRow(network, node) > ValuesOfRow(network, widest)) widest = node;
  }
  Require(values * static_cast<double>(rows) * sizeof(float), network.device().MemoryBytes(),
          Cat(network.graph().Blame(widest), "a batch of ", Count(rows, "row"),
              ", with this layer using the most memory,"),
          "Use a smaller batch_size, or a smaller size.");
}

void RequireSequenceRoom(const Network& network, const std::function<int(int node)>& rows_of,
                         std::string_view what) {
  double values = 0;
  for (int node = 0; node < network.graph().num_nodes(); ++node)
    values += ValuesOfRow(network, node) * rows_of(node);
  Require(values * sizeof(float), network.device().MemoryBytes(), what,
          "Cut it into shorter ones; in CoNLL, a blank line ends a sentence.");
}

}  // namespace paddle_mini
