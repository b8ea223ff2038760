#include "model/fine_tuning.h"

#include <algorithm>

#include "data/features/feed_growth.h"
#include "paddle_mini/decoder.h"

namespace paddle_mini {
namespace {

// How a parameter's shape may have changed with the data.
struct Growth {
  const GrownFeed* rows = nullptr;    // The feed that picks its rows.
  const GrownFeed* labels = nullptr;  // The labels that it scores.
  bool is_class_tree = false;         // Its rows mean something else once there are more classes.
};

std::vector<Growth> GrowthOf(const Network& network, const std::vector<GrownFeed>& feeds) {
  const Graph& graph = network.graph();
  const auto feed_of = [&](const Graph::Input& input) {
    const int slot = network.node(input.node).slot;
    return slot < 0 ? nullptr : &feeds[slot];
  };
  std::vector<Growth> growth(network.parameters().size());
  for (int node = 0; node < graph.num_nodes(); ++node) {
    std::vector<Graph::Input> near = graph.node(node).inputs;
    for (const Graph::Use use : graph.node(node).uses)
      std::ranges::copy(graph.node(use.node).inputs, std::back_inserter(near));
    for (const ParameterId id : network.node(node).parameters) {
      Growth& own = growth[id.index];
      own.is_class_tree = network.As<ClassScorer>(node) && !network.As<Decoder>(node);
      for (const Graph::Input& input : near) {
        if (!feed_of(input)) continue;
        if (IsLabel(input.spec->kind) && input.spec->kind != InputKind::kNegatives)
          own.labels = feed_of(input);
        if (input.parameter == network.parameters()[id.index].name) own.rows = feed_of(input);
      }
    }
  }
  return growth;
}

// Copies all of `from` into the first columns of `to`: each row to its place, if there are
// `places`.
void CopyRows(const Matrix& from, std::span<const int> places, Matrix& to) {
  const std::vector<float> earlier = Download(from);
  std::vector<float> values = Download(to);
  for (int64_t row = 0; row < from.rows(); ++row) {
    const int64_t place = places.empty() ? row : places[row];
    if (place >= 0)
      std::copy_n(&earlier[row * from.cols()], from.cols(), &values[place * to.cols()]);
  }
  to.Upload(values);
}

// False if the parameter has to start from scratch.
bool Inherit(const Matrix& from, const Growth& growth, const Parameter& parameter, Matrix& to) {
  const bool has_new_rows =
      growth.rows && growth.rows->num_new() > 0 && from.rows() == growth.rows->earlier_width;
  const int gap = has_new_rows ? growth.rows->num_new() : 0;
  const int more_rows = to.rows() - from.rows() - gap, more_cols = to.cols() - from.cols();
  const int classes = growth.labels ? growth.labels->num_new() : 0;
  if (more_rows != 0 || more_cols != 0) {
    const bool is_new_task = growth.labels && growth.labels->earlier_width == 0;
    if (is_new_task || (growth.is_class_tree && classes > 0)) return false;
    if ((more_rows != 0 && more_rows != classes) || (more_cols != 0 && more_cols != classes)) {
      Fail(parameter.where, "it is ", to.rows(), " x ", to.cols(), " here, but ", from.rows(),
           " x ", from.cols(),
           " in the model to start from. Make the sizes agree, or rename the layer to initialise "
           "it from scratch.");
    }
  }
  CopyRows(from, has_new_rows ? growth.rows->places : std::span<const int>(), to);
  return true;
}

std::vector<GrownFeed> GrowFeeds(const Model& earlier, const Model& model) {
  std::vector<GrownFeed> feeds;
  for (const DataSlot& slot : model.network.data()) {
    const FittedFeed& fresh = model.feeds[feeds.size()];
    if (fresh.settings().has_word_piece()) {
      // Its vocabulary is given and not fitted, so it is the same under any layer's name.
      const auto is_same = [&](const FittedFeed& feed) {
        return std::ranges::equal(feed.classes(), fresh.classes());
      };
      if (std::ranges::none_of(earlier.feeds, is_same)) {
        Fail(model.network.graph().Blame(slot.node),
             "the model to start from has a different WordPiece vocabulary, which would give its "
             "weights another meaning. Leave out --pretrained.");
      }
      feeds.push_back({fresh, fresh.width()});
      continue;
    }
    const auto before = std::ranges::find(earlier.feeds, slot.name, &FittedFeed::layer);
    feeds.push_back(before == earlier.feeds.end()
                        ? GrownFeed{fresh}
                        : Grow(*before, fresh, slot, model.network.graph().Blame(slot.node)));
  }
  return feeds;
}

// A table's layer keeps reading the columns that its weights were trained on, and no others.
void KeepColumns(const FittedFeed& grown, const FittedFeed& fresh, const Model& earlier,
                 Schema& schema, std::vector<std::string>& notes) {
  const std::string start = Cat(earlier.config.source.At(), "its layer ", Quote(grown.layer()));
  const auto lacks = [](const FittedFeed& feed, const std::string& name) {
    return std::ranges::none_of(feed.column(),
                                [&](const std::string& own) { return SameName(own, name); });
  };
  if (std::ranges::equal(grown.column(), fresh.column())) return;
  for (const std::string& name : grown.column()) {
    if (lacks(fresh, name) && schema[name].has_name() &&
        schema[name].role() != ColumnSchema::FEATURE) {
      Fail(start, " reads the column ", Quote(name),
           ", which is no longer a feature. Keep it as one, or train from scratch.");
    }
    if (!schema[name].has_name()) schema.Put(earlier.schema[name]);
  }
  for (const std::string& name : fresh.column()) {
    if (!lacks(grown, name)) continue;
    notes.push_back(
        Cat(start, " has no weights for the column ", Quote(name), ", so that is unused."));
    ColumnSchema column = schema[name];
    column.set_role(ColumnSchema::UNUSED);
    schema.Put(std::move(column));
  }
}

}  // namespace

std::vector<std::string> StartFrom(const Model& earlier, Model& model) {
  const std::string from = earlier.config.source.At();
  std::vector<std::string> notes;
  const std::vector<GrownFeed> feeds = GrowFeeds(earlier, model);
  for (size_t i = 0; i < feeds.size(); ++i) {
    KeepColumns(feeds[i].feed, model.feeds[i], earlier, model.schema, notes);
    model.feeds[i] = feeds[i].feed;
    if (feeds[i].num_new() > 0) {
      notes.push_back(Cat(from, "layer ", Quote(model.feeds[i].layer()), " grows from ",
                          feeds[i].earlier_width, " to ", model.feeds[i].width(),
                          " to make room for new values."));
    }
  }
  Device& device = model.network.device();
  model.network = Network(model.network.graph(), ShapesOf(model.feeds), device);
  if (earlier.interactions && model.interactions) {
    model.interactions->users.AddFrom(earlier.interactions->users.table());
    model.interactions->items.AddFrom(earlier.interactions->items.table());
  }

  const std::vector<Parameter>&parameters = model.network.parameters(),
        &before = earlier.network.parameters();
  model.weights = InitialWeights(device, parameters, model.config.proto.seed());
  const std::vector<Growth> growth = GrowthOf(model.network, feeds);
  std::vector<std::string> from_scratch;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto found = std::ranges::find(before, parameters[i].name, &Parameter::name);
    if (found != before.end() && growth[i].rows && growth[i].rows->earlier_width == 0) {
      Fail(parameters[i].where, "in the model to start from, it reads no data layer named ",
           Quote(growth[i].rows->feed.layer()), ". Give that layer its earlier name.");
    }
    if (found == before.end() || !Inherit(earlier.weights[found - before.begin()], growth[i],
                                          parameters[i], model.weights[i]))
      from_scratch.push_back(parameters[i].name);
  }
  if (from_scratch.size() == parameters.size())
    Fail(from,
         "it has none of this model's weights. Give the layers their earlier names, and `ensemble` "
         "its earlier value.");
  if (!from_scratch.empty())
    notes.push_back(Cat(from, "it has no weights for ", Join(from_scratch, ", "),
                        ", which start from scratch."));
  return notes;
}

void AddEarlierPairs(const Model& earlier, Model& model) {
  if (!earlier.interactions || !model.interactions) return;
  const Interactions& before = *earlier.interactions;
  Interactions& now = *model.interactions;
  const Rows known = now.pairs.ByUser(now.users.size(), now.items.size());
  const std::vector<int> users = now.users.RowsOf(before.users.table());
  const std::vector<int> items = now.items.RowsOf(before.items.table());
  Pairs added;
  for (size_t i = 0; i < before.pairs.users.size(); ++i) {
    if (before.pairs.users[i] < 0 || before.pairs.items[i] < 0) continue;
    const int user = users[before.pairs.users[i]], item = items[before.pairs.items[i]];
    if (std::ranges::binary_search(IdsInRow(known, user), item)) continue;
    added.users.push_back(user);
    added.items.push_back(item);
    if (!before.pairs.times.empty()) added.times.push_back(before.pairs.times[i]);
  }
  now.num_trained += added.users.size();
  added.Append(now.pairs);
  now.pairs = std::move(added);
}

}  // namespace paddle_mini
