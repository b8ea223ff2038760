#pragma once

#include <string>

#include "data/readers/parquet/module_call.h"

namespace paddle_mini {

// Whether this build has the module. Arrow's libraries may still be missing.
bool HasParquetModule();

// Loads the module if need be, or fails with how to get it.
void OpenParquetStream(PaddleMiniParquetCall& call, ArrowArrayStream& out);

}  // namespace paddle_mini
