#pragma once

#include "model/model.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// The part of a model that one node is computed from, as an ONNX graph.
struct OnnxModel {
  // The inputs that stand for one data layer.
  struct Feed {
    const FittedFeed* fitted;
    std::vector<std::string> inputs = {};
    std::string mask = {};  // If its rows are the steps of sequences.
  };

  // It borrows the model, which is on the host. A layer with no ONNX form is refused by name.
  OnnxModel(const Model& model, int node);
  OnnxModel(const OnnxModel&) = delete;

  OnnxGraph graph;
  std::vector<Feed> feeds;
  OnnxValue output;
  std::vector<OnnxGraph::Axis> output_axes;
};

}  // namespace paddle_mini
