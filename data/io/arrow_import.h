#pragma once

#include <functional>
#include <string>

#include "data/io/arrow_abi.h"
#include "data/table.h"

// Tables from Arrow's C interfaces, which pandas, Polars, pyarrow and our Parquet module all offer.
// docs/tables.md says what each type becomes. Arrays that are not structs give one column, whose
// name is empty. A column of numbers may keep its array, and releases it with its last copy.

namespace paddle_mini {

// Takes over `batch`, even if it fails: the caller must not release its own copy of the struct.
// `path` names the data in messages.
Table ImportArrowBatch(const ArrowSchema& schema, ArrowArray batch, const std::string& path);

// Reads to the end, or to the first batch after which `is_enough`. It does not release the stream.
Table ImportArrowStream(ArrowArrayStream& stream, const std::string& path,
                        const std::function<bool()>& is_enough = nullptr);

}  // namespace paddle_mini
