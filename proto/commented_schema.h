#pragma once

#include <string_view>

namespace paddle_mini {

// The config's schema with its comments, which generated classes lack, as a FileDescriptorSet.
std::string_view CommentedSchema();

}  // namespace paddle_mini
