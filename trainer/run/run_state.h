#pragma once

#include "model/model.h"
#include "proto/run_state.pb.h"
#include "trainer/callback.h"

// What a checkpoint remembers of a run, and whether another run is the same one.

namespace paddle_mini {

// A run was asked to resume one that differs from it.
class ChangedRun : public Error {
 public:
  using Error::Error;
};

StoredReport Store(const PassReport& report);
PassReport ReportOf(const StoredReport& stored);

bool HasSettings(const RunState& run, const Config& config);

// These put something on the record of a new run, and throw ChangedRun if an older record differs.
// `field` is the one that names the data, whose `path` is empty if there is none.
void RecordSettings(const Config& config, RunState& run);
void RecordData(const std::string& field, const std::string& path, uint64_t hash, RunState& run);

}  // namespace paddle_mini
