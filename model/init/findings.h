#pragma once

#include <string>
#include <vector>

#include "proto/data_config.pb.h"

namespace paddle_mini {

// What `init` finds in some data, which is all that the config it writes depends on.
struct Findings {
  enum class Task { kTwoClasses, kClasses, kLabelSets, kNumber, kRanking, kRecommending };

  Task task = Task::kClasses;
  DataConfig data;  // The files and the columns' roles, with no feeds.
  std::string save_dir = {};
  std::vector<std::string> remarks = {};  // Sentences about what was chosen or left out.

  int64_t rows = 0;
  int64_t samples = 0;  // Rows, queries or users.
  int classes = 0;      // Or a recommender's items.
  bool has_large_grades = false;
  bool rows_recur = false;  // With the same labels, so it pays to remember them.

  // How many values a row has in each kind of input.
  int numbers = 0;
  int categories = 0;
  int matrix_width = 0;                 // Of libsvm's features.
  std::vector<std::string> texts = {};  // Columns; an empty name is the format's own text.
  int64_t category_values = 0;          // Categories and words that come more than once.
  bool has_long_tails = false;

  // A feed's columns, where it would not find them all by their types and roles.
  std::vector<std::string> number_columns = {};
  std::vector<std::string> category_columns = {};
};

// A commented config. bench/defaults.py measures its settings for tables.
std::string WriteConfig(const Findings& found);

}  // namespace paddle_mini
