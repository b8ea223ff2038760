#pragma once

// What a composite layer's author needs. A composite stands for several layers, so it has no
// arithmetic and no backward pass of its own. Stored models hold the layers that it added, and so
// open without it.

#include <map>
#include <string>
#include <vector>

#include "paddle_mini/layer_spec.h"

namespace paddle_mini {

class Subgraph {
 public:
  // One layer, as a config would give it in the short form. It may be a composite too.
  struct Part {
    std::string type;
    std::vector<std::string> inputs;
    int size = 0;
    std::string active_type = {};
    float drop_rate = 0;  // As inverted dropout.
    std::map<std::string, std::string> options = {};
    bool bias = true;  // If its type has one.
  };

  virtual const Options& options() const = 0;
  virtual const std::vector<std::string>& inputs() const = 0;  // The layers' names.
  virtual int size() const = 0;                                // 0 if the config has none.

  // Adds the layer "<composite>.<name>", and returns that name. The last part to be added is the
  // composite's output, and other layers know it by the composite's name.
  virtual std::string Add(const std::string& name, const Part& part) = 0;

  // It adds the file, the line and the layer's name.
  [[noreturn]] virtual void Reject(const std::string& field, const std::string& problem) const = 0;

 protected:
  ~Subgraph() = default;
};

// Define one of these at namespace scope, and configs can use the composite.
struct RegisterComposite {
  RegisterComposite(LayerSpec spec, void (*expand)(Subgraph&)) {
    spec.role = LayerSpec::Role::kComposite;
    spec.expand = expand;
    AddLayerType(std::move(spec));
  }
};

}  // namespace paddle_mini
