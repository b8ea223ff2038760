#pragma once

#include <cstdint>

#include "data/io/arrow_abi.h"

// All that passes between the reader and the module that links Apache Arrow's C++ library.

extern "C" {

// It has to outlive the stream, but not the stream's arrays.
struct PaddleMiniParquetCall {
  const char* path;
  int64_t most_memory;   // For all of Arrow's buffers together.
  int64_t wanted_bytes;  // Each batch is cut to about what is still wanted,
  int64_t given_bytes;   // and adds its size to this.
};

// Any fault of the file is reported by the stream.
void PaddleMiniOpenParquet(PaddleMiniParquetCall* call, ArrowArrayStream* out);
}
