#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/recommendation.h"

namespace paddle_mini {

int RecommendVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  const int top_k = IsGiven("top_k") ? FLAGS_top_k : 10;
  if (top_k < 1) Fail("--top_k is ", top_k, ", but needs to be 1 or more.");
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  RecommendRequest request{.users = ReadTable(model.config, data_path), .top_k = top_k};
  if (!FLAGS_exclude.empty()) {
    Table excluded = ReadTableOrNothing(model.config, FLAGS_exclude);
    PrintNotes(excluded.notes);
    if (excluded.num_rows == 0)
      PrintNotes({excluded.path + ": it has no rows, so it leaves nothing out."});
    if (excluded.num_rows > 0) request.excluded = std::move(excluded);
  }
  if (!FLAGS_items.empty()) {
    request.new_items = ReadTable(model.config, FLAGS_items, /*like_training_data=*/false);
    PrintNotes(request.new_items->notes);
  }
  PrintNotes(Recommend(model, std::move(request), opened.devices.host(),
                       [](std::string_view user, std::string_view item, float score) {
                         std::cout << Cat(AsCell(user), '\t', AsCell(item), '\t', score, '\n');
                       }));
  return 0;
}

}  // namespace paddle_mini
