#pragma once

#include <gflags/gflags.h>

#include <map>
#include <string>
#include <vector>

DECLARE_bool(all);
DECLARE_string(config);
DECLARE_string(corpus);
DECLARE_string(data);
DECLARE_string(document_prefix);
DECLARE_bool(dot);
DECLARE_string(feed);
DECLARE_string(format);
DECLARE_string(index);
DECLARE_bool(intervals);
DECLARE_string(items);
DECLARE_string(label_column);
DECLARE_string(layer);
DECLARE_bool(markdown);
DECLARE_int32(max_length);
DECLARE_int32(max_body_mb);
DECLARE_int32(max_rows);
DECLARE_int32(max_waiting);
DECLARE_string(metrics);
DECLARE_string(model);
DECLARE_int32(num_passes);
DECLARE_bool(overwrite);
DECLARE_string(per_query);
DECLARE_int32(port);
DECLARE_string(qrels);
DECLARE_string(query_prefix);
DECLARE_string(report);
DECLARE_bool(resume);
DECLARE_string(save_dir);
DECLARE_uint64(seed);
DECLARE_string(side);
DECLARE_string(task);
DECLARE_string(test_data);
DECLARE_int32(threads);
DECLARE_int32(timeout);
DECLARE_string(token_file);
DECLARE_int32(top_k);
DECLARE_string(train_data);
DECLARE_bool(use_gpu);
DECLARE_string(valid_data);

namespace paddle_mini {

// What a command line holds besides the values of flags.
struct Arguments {
  std::vector<std::string> words;
  std::map<std::string, std::vector<std::string>> given;  // Each flag's values, in order.

  // For a flag that may be repeated. An empty value counts as none.
  std::vector<std::string> All(const std::string& flag) const;
};

// Sets the flags in `args`, and fails on any that is not `allowed`. gflags' own parser would exit
// instead, and knows nothing of verbs.
Arguments ParseFlags(const std::vector<std::string>& args, const std::string& verb,
                     const std::vector<std::string>& allowed);

bool IsGiven(const std::string& flag);

// The value of a flag that the verb cannot do without.
std::string Required(const std::string& flag);

// A line of help for each.
std::string DescribeFlags(const std::vector<std::string>& flags);

// The flags that name a column's role. A verb that reads training data takes them all.
constexpr const char* kRoleFlags[] = {
    "label_column", "query_column",   "weight_column", "time_column", "user_column",
    "item_column",  "ignore_columns", "rating_column", "min_rating",  "position_column"};

}  // namespace paddle_mini
