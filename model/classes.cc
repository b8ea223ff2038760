#include "model/classes.h"

#include "data/features/class_key.h"
#include "model/prediction.h"

namespace paddle_mini {

std::optional<std::string> PositiveClassOf(const FittedFeed& feed, InputKind kind) {
  if (!IsLabel(kind) || kind == InputKind::kLabelSet) return std::nullopt;
  if (feed.classes_size() == 2) return feed.classes(1);
  const bool are_0_and_1 = feed.form() == FittedFeed::DENSE
                               ? kind == InputKind::kSoftLabel && feed.width() == 1
                               : feed.width() == 2;
  return are_0_and_1 ? std::optional<std::string>("1") : std::nullopt;
}

ClassNames ClassNamesOf(const Model& model, int node) {
  const Prediction prediction(model, node);
  const int width = prediction.width();
  // Labels are chosen from the columns of the node's first input.
  const int choices =
      prediction.labels_per_row() > 0 ? model.network.node(node).ports[0].width : width;
  ClassNames classes;
  for (int id = 0; id < std::max({choices, width, 2}); ++id)
    classes.names.push_back(prediction.ClassName(id));
  const FittedFeed* label = prediction.label();
  if (label == nullptr) return classes;
  classes.positive = PositiveClassOf(*label, model.network.data()[label - model.feeds.data()].kind);
  if (classes.positive || label->form() != FittedFeed::DENSE)
    classes.count =
        classes.positive ? 2 : std::min(label->width(), static_cast<int>(classes.names.size()));
  return classes;
}

void RequirePositiveClass(const Model& model) {
  const DataConfig& data = model.config.proto.data_config();
  if (data.positive_class().empty()) return;
  const std::string start = Cat(model.config.source.At("data_config.positive_class"),
                                "positive_class is ", Quote(data.positive_class()));
  std::vector<std::string> classes;
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const FittedFeed& feed = model.feeds[i];
    const std::optional<std::string> positive = PositiveClassOf(feed, model.network.data()[i].kind);
    if (!positive) continue;
    if (ClassNameOf(*positive) == ClassNameOf(data.positive_class())) return;
    const std::string negative = feed.classes().empty() ? "0" : feed.classes(0);
    if (ClassNameOf(negative) == ClassNameOf(data.positive_class())) {
      Fail(start, ", but the model to start from or a vocabulary_file has ", Quote(*positive),
           " as the positive class. Remove the field.");
    }
    classes.insert(classes.end(), {negative, *positive});
  }
  if (classes.empty())
    Fail(start, ", but the labels do not have exactly two classes. Remove the field.");
  Fail(start, ", but no row has that label. ", Suggest(data.positive_class(), classes));
}

std::string DescribeClasses(const Model& model) {
  constexpr int kMostNamed = 10;
  std::string lines;
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const FittedFeed& feed = model.feeds[i];
    const InputKind kind = model.network.data()[i].kind;
    if (!IsLabel(kind) || feed.classes().empty() || feed.column().empty()) continue;
    if (const std::optional<std::string> positive = PositiveClassOf(feed, kind)) {
      lines +=
          Cat("the positive class of ", Quote(feed.column(0)), " is ", Quote(*positive),
              ", and the other is ", Quote(feed.classes(0)), "; positive_class chooses which\n");
      continue;
    }
    std::vector<std::string> names;
    for (int id = 0; id < std::min(feed.classes_size(), kMostNamed); ++id)
      names.push_back(Quote(feed.classes(id)));
    lines += Cat(Quote(feed.column(0)), " has ", Count(feed.classes_size(), "class", "classes"),
                 ", in this order: ", Join(names, ", "),
                 feed.classes_size() > kMostNamed ? ", ...\n" : "\n");
  }
  return lines;
}

}  // namespace paddle_mini
