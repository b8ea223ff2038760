#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/recommendation.h"

namespace paddle_mini {

int RecommendVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  const int top_k = TopKOr(10);
  const VerbProgress progress(/*prints_meanwhile=*/true);
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  Table users = ReadTable(model.config, data_path);
  std::optional<Table> excluded, new_items;
  if (const std::string files = Join(arguments.All("exclude"), ","); !files.empty()) {
    excluded = ReadTableOrNothing(model.config, files);
    PrintNotes(excluded->notes.Lines());
    if (excluded->num_rows == 0) {
      PrintNotes({excluded->path + ": it has no rows, so it leaves nothing out."});
      excluded.reset();
    }
  }
  if (!FLAGS_items.empty()) {
    new_items = ReadTable(model.config, FLAGS_items, /*like_training_data=*/false);
    PrintNotes(new_items->notes.Lines());
  }
  const auto print = [](const std::string& user, const std::string& item, float score) {
    std::cout << Cat(AsCell(user), '\t', AsCell(item), '\t', score, '\n');
    RequireOutput();
  };
  const Recommender recommender(model, new_items, opened.devices.host());
  PrintNotes(recommender.Recommend(std::move(users), excluded, top_k, print).notes.Lines());
  return 0;
}

}  // namespace paddle_mini
