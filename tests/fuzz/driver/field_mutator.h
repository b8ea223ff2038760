#pragma once

#include <google/protobuf/message.h>

namespace paddle_mini::fuzz {

// Sets, clears, repeats or removes one field somewhere in the message. Changing bytes alone would
// seldom get past the parser.
void MutateField(google::protobuf::Message& message, uint64_t key);

}  // namespace paddle_mini::fuzz
