#include "layers/sequence/sequence_layer.h"

#include "proto/model_config.pb.h"

namespace paddle_mini {

void KeepOutputAsItIs(LayerSetup& setup, std::string_view reason) {
  const LayerConfig& config = setup.config();
  if (!config.active_type().empty() && config.active_type() != "linear")
    setup.Reject("active_type", Cat(reason, ", so it takes no active_type. Remove it."));
  if (config.drop_rate() > 0)
    setup.Reject("drop_rate", Cat(reason, ", so it takes no drop_rate. Remove it."));
  setup.Bias({.rows = 1, .cols = setup.input(0).width, .initial_std = 0, .is_static = true});
}

}  // namespace paddle_mini
