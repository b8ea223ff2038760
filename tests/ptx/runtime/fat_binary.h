#pragma once

#include <string>

namespace paddle_mini::ptx {

// The PTX in what nvcc embeds in an object file and passes to __cudaRegisterFatBinary. So what runs
// is the very text that the program ships. Throws a Fault if there is none that can be read.
std::string PtxOfFatBinary(const void* wrapper);

}  // namespace paddle_mini::ptx
