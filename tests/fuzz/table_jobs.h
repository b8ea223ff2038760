#pragma once

#include "tests/fuzz/jobs.h"

namespace paddle_mini::fuzz {

// For jsonl, and for parquet if this build can read it.
std::vector<Job> TableJobs();

}  // namespace paddle_mini::fuzz
