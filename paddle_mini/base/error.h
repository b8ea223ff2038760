#pragma once

#include <stdexcept>

#include "paddle_mini/base/text.h"

namespace paddle_mini {

// A mistake in a config, flag, data file or model file. The message says where, what was found,
// what was needed and what to try.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void FailWithParts(std::initializer_list<TextPart> parts);

template <class... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  FailWithParts({TextPart(parts)...});
}

}  // namespace paddle_mini
