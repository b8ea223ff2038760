#include "layers/dense/projection.h"

#include <algorithm>
#include <utility>

#include "layers/dense/column_parameter.h"
#include "layers/dense/linear.h"
#include "math/dense.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

using Setup = Projection::Setup;

class Weighted final : public Projection {
 public:
  explicit Weighted(const Setup& setup)
      : Projection(setup, setup.RequiredSize()),
        linear_(setup.layer, setup.input, width(), setup.config.type() == "trans_fc") {
    if (setup.config.type() == "table" && setup.layer.input(setup.input).form == Form::kDense)
      setup.layer.RejectInput(setup.input, "ids", "Use an fc projection for dense rows.");
  }

  void Forward(LayerCall& call, Gradient::Target out) const override { linear_.Forward(call, out); }
  void Backward(LayerCall& call, ConstMatrixView dy) const override { linear_.Backward(call, dy); }

  OnnxValue ToOnnx(OnnxCall& call) const override { return linear_.ToOnnx(call); }

 private:
  Linear linear_;
};

class Scaled final : public Projection {
 public:
  explicit Scaled(const Setup& setup)
      : Projection(setup, setup.input_width()),
        factors_(
            setup.layer.Weight(setup.input, {.rows = 1,
                                             .cols = setup.config.type() == "scaling" ? 1 : width(),
                                             .initial_std = 0,
                                             .initial_mean = 1})) {}

  void Forward(LayerCall& call, Gradient::Target out) const override {
    Scale(call, call.input(input()).value, out);
  }

  void Backward(LayerCall& call, ConstMatrixView dy) const override {
    if (const auto dx = NextOrNone(call.input_gradient(input()))) Scale(call, dy, dx);
    factors_.BackwardAsFactor(call, call.input(input()).value, dy);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return call.input(input()) * factors_.Spread(call, width());
  }

 private:
  void Scale(LayerCall& call, ConstMatrixView in, Gradient::Target out) const {
    PutElementProduct(call.device(), in, factors_.Spread(call, in.rows, in.cols), out);
  }

  ColumnParameter factors_;
};

// Ranges of the input's columns, side by side.
class Sliced final : public Projection {
 public:
  explicit Sliced(const Setup& setup) : Sliced(setup, RangesOf(setup)) {}

  void Forward(LayerCall& call, Gradient::Target out) const override {
    for (const Range& range : ranges_) {
      PutScaled(call.device(), 1, call.input(input()).value.Cols(range.from, range.count),
                {out.view.Cols(static_cast<int>(range.to), range.count), out.add});
    }
  }

  void Backward(LayerCall& call, ConstMatrixView dy) const override {
    Gradient* dx = call.input_gradient(input());
    if (!dx) return;
    for (const Range& range : ranges_) {
      PutScaled(call.device(), 1, dy.Cols(static_cast<int>(range.to), range.count),
                {dx->Sum().Cols(range.from, range.count), true});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    std::vector<OnnxValue> parts;
    parts.reserve(ranges_.size());
    for (const Range& range : ranges_)
      parts.push_back(call.input(input()).Columns(range.from, range.count));
    return SideBySide(parts);
  }

 private:
  struct Range {
    int from;
    int count;
    int64_t to;
  };

  Sliced(const Setup& setup, std::vector<Range> ranges)
      : Projection(setup, ranges.back().to + ranges.back().count), ranges_(std::move(ranges)) {}

  static std::vector<Range> RangesOf(const Setup& setup) {
    std::vector<Range> ranges;
    const auto add = [&](uint64_t start, uint64_t end) {
      if (start >= end || end > static_cast<uint64_t>(setup.input_width())) {
        setup.Reject(Cat("takes the columns from ", start, " up to ", end,
                         ", but needs one or more of the input's ", setup.input_width(), "."));
      }
      ranges.push_back({static_cast<int>(start), static_cast<int>(end - start),
                        ranges.empty() ? 0 : ranges.back().to + ranges.back().count});
    };
    const ProjectionConfig& config = setup.config;
    if (config.type() == "identity") add(0, setup.input_width());
    if (config.type() == "identity_offset")
      add(config.offset(), config.offset() + setup.RequiredSize());
    for (const SliceConfig& slice : config.slices()) add(slice.start(), slice.end());
    if (ranges.empty()) setup.Reject("has no slices. Add one, as in slices { start: 0 end: 4 }.");
    return ranges;
  }

  std::vector<Range> ranges_;
};

template <class P>
std::unique_ptr<Projection> Make(const Setup& setup) {
  return std::make_unique<P>(setup);
}

struct ProjectionType {
  std::string name;
  std::unique_ptr<Projection> (*make)(const Setup&);
  InputSpec input;
  std::vector<std::string> fields = {};
};

const InputSpec kPlain{"x", InputKind::kDense};
const InputSpec kWeighted{.name = "x", .kind = InputKind::kDense, .has_parameter = true};
const InputSpec kPaddedSteps{
    .name = "x", .kind = InputKind::kDense, .has_parameter = true, .sequence = true};

const ProjectionType kTypes[] = {
    {"fc", Make<Weighted>, {.name = "x", .kind = InputKind::kFeatures, .has_parameter = true}},
    {"trans_fc", Make<Weighted>, kWeighted},
    {"table",
     Make<Weighted>,
     {.name = "ids", .kind = InputKind::kFeatures, .has_parameter = true, .looks_up = true}},
    {"identity", Make<Sliced>, kPlain},
    {"identity_offset", Make<Sliced>, kPlain, {"offset"}},
    {"slice", Make<Sliced>, kPlain, {"slices"}},
    {"dot_mul", Make<Scaled>, kWeighted},
    {"scaling", Make<Scaled>, kWeighted},
    {"context",
     MakeContextProjection,
     {.name = "x", .kind = InputKind::kDense, .sequence = true},
     {"context_start", "context_length", "trainable_padding"}},
};

const ProjectionType& TypeOf(const ProjectionConfig& config) {
  std::vector<std::string> names;
  for (const ProjectionType& type : kTypes) {
    if (type.name == config.type()) return type;
    names.push_back(type.name);
  }
  Fail("unknown projection type ", Quote(config.type()), ". ", Suggest(config.type(), names));
}

}  // namespace

int Projection::Setup::RequiredSize() const {
  if (config.output_size() > 0) return static_cast<int>(config.output_size());
  if (!layer_size) Reject("needs an output_size. Add one, as in output_size: 64.");
  return layer_size();
}

void Projection::Setup::Reject(const std::string& problem) const {
  layer.Reject(Cat(layer.config().inputs_size() > 0 ? "inputs[" : "input[", input, "]"),
               Cat("the ", config.type(), " projection of input ", input, " ", problem));
  __builtin_unreachable();  // GCC forgets [[noreturn]] in a virtual call.
}

Projection::Projection(const Setup& setup, int64_t width)
    : input_(setup.input), width_(static_cast<int>(width)) {
  const ProjectionConfig& config = setup.config;
  if (width > Graph::kMostWidth) setup.Reject("is wider than 2^30. Use smaller sizes.");
  if (config.has_input_size() && std::cmp_not_equal(config.input_size(), setup.input_width())) {
    setup.Reject(Cat("has input_size ", config.input_size(), ", but that input has width ",
                     setup.input_width(), ". Leave input_size out."));
  }
  if (config.has_output_size() && std::cmp_not_equal(config.output_size(), width)) {
    setup.Reject(Cat("has output_size ", config.output_size(), ", but gives width ", width,
                     ". Leave output_size out."));
  }
}

const InputSpec& InputOf(const ProjectionConfig& config) {
  const ProjectionType& type = TypeOf(config);
  std::vector<std::string> read = {"type", "name", "input_size", "output_size"};
  read.insert(read.end(), type.fields.begin(), type.fields.end());
  for (const std::string& field : ChangedFields(config)) {
    if (std::ranges::count(read, field) == 0)
      Fail("the ", type.name, " projection does not use the field ", Quote(field), ". Remove it.");
  }
  if (config.output_size() > Graph::kMostWidth)
    Fail("output_size is ", config.output_size(), ", but may be at most 2^30.");
  return PaddingRows(config) > 0 ? kPaddedSteps : type.input;
}

std::unique_ptr<Projection> MakeProjection(const Setup& setup) {
  return TypeOf(setup.config).make(setup);
}

}  // namespace paddle_mini
