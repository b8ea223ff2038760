#pragma once

#include "data/features/column_survey.h"
#include "data/features/reading.h"

namespace paddle_mini {

// A column while the schema is being worked out.
struct ColumnDraft {
  ColumnSchema schema;
  ColumnSurvey survey;
  std::string doubt = {};  // A note about its type, for the user.
  std::string giver = {};  // The field or the rule that gave it its role, if one has.
  std::vector<const FeedConfig*> readers = {};
};

// Gives each of the table's `columns` its role, and each data layer its columns and its encoder.
std::vector<FeedChoice> AssignRoles(const Config& config, const Graph& graph, const Table& table,
                                    const ReadingHints& hints, std::vector<ColumnDraft>& columns);

}  // namespace paddle_mini
