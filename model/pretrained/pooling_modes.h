#pragma once

namespace paddle_mini {

// A `bert` layer's pooling, and the two ways in which sentence-transformers has named it.
struct PoolingMode {
  const char* option;
  const char* name;
  const char* flag;
};

constexpr PoolingMode kPoolingModes[] = {
    {"mean", "mean", "pooling_mode_mean_tokens"},
    {"first", "cls", "pooling_mode_cls_token"},
    {"max", "max", "pooling_mode_max_tokens"},
    {"sqrtn", "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {"last", "lasttoken", "pooling_mode_lasttoken"}};

}  // namespace paddle_mini
