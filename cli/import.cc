#include "trainer/run/import.h"

#include <iostream>

#include "cli/verbs.h"

namespace paddle_mini {

int ImportVerb(const Arguments& /*arguments*/) {
  ImportSettings settings;
  if (IsGiven("query_prefix")) settings.prefixes[0] = FLAGS_query_prefix;
  if (IsGiven("document_prefix")) settings.prefixes[1] = FLAGS_document_prefix;
  if (IsGiven("max_length")) settings.max_length = FLAGS_max_length;
  const std::string pretrained = Required("pretrained");
  ImportInto(pretrained, Required("save_dir"), settings, FLAGS_overwrite);
  std::cerr << "The model is in " << FLAGS_save_dir << ".\n";
  return 0;
}

}  // namespace paddle_mini
