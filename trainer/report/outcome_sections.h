#pragma once

#include "trainer/report/html.h"
#include "trainer/report/outcomes.h"

namespace paddle_mini {

// Adds what suits the task: confusion, ROC and calibration, or residuals. `suffix` ends each title.
void AddOutcomeCharts(const Outcomes& task, const std::string& suffix, Page& page);

// The rows of `table` whose predictions are furthest from their labels.
void AddWorstRows(const Outcomes& task, const Table& table, const std::string& suffix, Page& page);

}  // namespace paddle_mini
