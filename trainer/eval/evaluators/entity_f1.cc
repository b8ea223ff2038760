#include <array>

#include "math/dense.h"
#include "paddle_mini/decoder.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

// "B-PER" has the place 'B' and the type "PER". Whatever is no such tag lies outside all entities.
struct EntityTag {
  char place = 'O';  // Or B, I, E for the end, or S for an entity of one word.
  std::string_view type = {};

  static EntityTag Of(std::string_view name) {
    constexpr std::string_view kWritten = "BIESLU", kMeant = "BIESES";
    const size_t found = name.empty() ? name.npos : kWritten.find(name[0]);
    if (found == name.npos || (name.size() > 1 && name[1] != '-' && name[1] != '_')) return {};
    return {kMeant[found], name.substr(std::min<size_t>(name.size(), 2))};
  }

  bool Continues(const EntityTag& before) const {
    return (place == 'I' || place == 'E') && (before.place == 'B' || before.place == 'I') &&
           type == before.type;
  }
};

// As in CoNLL's own script, a tag that cannot continue an entity starts one.
int EntityLengthAt(std::span<const EntityTag> tags, size_t first) {
  if (tags[first].place == 'O' || (first > 0 && tags[first].Continues(tags[first - 1]))) return 0;
  size_t end = first + 1;
  while (end < tags.size() && tags[end].Continues(tags[end - 1])) ++end;
  return static_cast<int>(end - first);
}

// A few stray tags do not make them something else.
bool MarkEntities(const Shape& label) {
  double all = 0, stray = 0;
  bool has_entities =
      std::ranges::count(label.tags, "B") > 0 && std::ranges::count(label.tags, "O") > 0;
  for (size_t id = 0; id < label.tags.size(); ++id) {
    const EntityTag tag = EntityTag::Of(label.tags[id]);
    const double count =
        id < label.class_counts.size() ? static_cast<double>(label.class_counts[id]) : 1;
    all += count;
    stray += tag.place == 'O' && label.tags[id] != "O" ? count : 0;
    has_entities |= !tag.type.empty();
  }
  return has_entities && stray <= all / 20;
}

class EntityF1 final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    const Shape& label = setup.shape(1);
    if (label.form != Form::kIds || !MarkEntities(label))
      return "sequences of tags such as B-PER, I-PER and O";
    const bool suits = setup.network.As<Decoder>(setup.inputs[0]) ||
                       setup.shape(0).form == Form::kIds ||
                       (setup.IsScores(0) && setup.shape(0).width == label.width);
    return suits ? "" : "a crf, ids, or a score for each tag";
  }

  explicit EntityF1(const EvaluatorSetup& setup)
      : setup_(setup),
        chosen_(setup.network.device()),
        room_(setup.network.device()),
        totals_(setup.network.device(), kNumCounts) {
    for (const std::string& name : setup_.shape(1).tags) tags_.push_back(EntityTag::Of(name));
  }

  bool SkipMissing(RowFlags missing) override {
    missing_ = missing;
    return true;
  }

  void Add(Workspace& workspace) override {
    Device& device = room_.device();
    const Argument& label = workspace.output(setup_.inputs[1]);
    RequireQueries(setup_, label);
    std::vector<EntityTag> found = TagsOf(Choose(workspace, label.rows), label.rows),
                           wanted = TagsOf(label.sparse.ids, label.rows);
    for (const auto& [row, name] : label.unknown_tags) wanted[row] = EntityTag::Of(name);
    const std::vector<int> missing = missing_ ? Download(device, View(missing_.data, label.rows, 1))
                                              : std::vector<int>(label.rows);
    const std::vector<float> weights =
        setup_.weight < 0 ? std::vector<float>(label.rows, 1)
                          : Download(device, AsDense(workspace.output(setup_.weight), 1, room_));
    // A sentence's counts stand in its first row.
    std::vector<float> counts(weights.size() * kNumCounts);
    for (int i = 0; i < label.sequences.count; ++i) {
      const auto labelled = [&]<class T>(const std::vector<T>& all) {
        std::vector<T> own;
        for (int row = label.host_starts[i]; row < label.host_starts[i + 1]; ++row) {
          if (missing[row] == 0) own.push_back(all[row]);
        }
        return own;
      };
      CountEntities(labelled(found), labelled(wanted), labelled(weights),
                    counts.data() + size_t{kNumCounts} * label.host_starts[i]);
    }
    totals_.Add(counts);
  }

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    const double right = sums[kRight], found = sums[kFound], wanted = sums[kWanted];
    const std::string& name = setup_.name;
    const std::string stem = name.ends_with("f1") ? name.substr(0, name.size() - 2) : name + "_";
    return {{name, 2 * right / (found + wanted), Metric::Better::kHigher},
            {stem + "precision", found > 0 ? right / found : 0, Metric::Better::kHigher},
            {stem + "recall", wanted > 0 ? right / wanted : 0, Metric::Better::kHigher}};
  }

 private:
  enum Counted { kRight, kFound, kWanted, kNumCounts };

  const int* Choose(Workspace& workspace, int rows) {
    const int node = setup_.inputs[0];
    if (const auto* decoder = setup_.network.As<Decoder>(node)) {
      decoder->Decode(workspace.CallFor(node), chosen_.Resize(rows, 1));
    } else if (const Argument& scores = workspace.output(node); scores.form == Form::kIds) {
      return scores.sparse.ids;
    } else {
      TopK(room_.device(), scores.value, chosen_.Resize(rows, 1), room_.Resize(rows, 1));
    }
    return chosen_.data();
  }

  std::vector<EntityTag> TagsOf(const int* ids, int rows) const {
    std::vector<EntityTag> tags;
    for (const int id : Download(room_.device(), View(ids, rows, 1)))
      tags.push_back(id >= 0 && id < std::ssize(tags_) ? tags_[id] : EntityTag());
    return tags;
  }

  // An entity weighs what its first word does.
  static void CountEntities(std::span<const EntityTag> found, std::span<const EntityTag> wanted,
                            std::span<const float> weights, float* counts) {
    for (size_t first = 0; first < found.size(); ++first) {
      const int length = EntityLengthAt(found, first),
                wanted_length = EntityLengthAt(wanted, first);
      if (length > 0) counts[kFound] += weights[first];
      if (wanted_length > 0) counts[kWanted] += weights[first];
      if (length > 0 && length == wanted_length && found[first].type == wanted[first].type)
        counts[kRight] += weights[first];
    }
  }

  EvaluatorSetup setup_;
  std::vector<EntityTag> tags_;  // For each id.
  RowFlags missing_;
  Array<int> chosen_;
  Matrix room_;
  Totals totals_;
};

const RegisterEvaluator<EntityF1> kEntityF1({
    .type = "entity_f1",
    .doc = "The F1 of whole entities, with `entity_precision` and `entity_recall`, as CoNLL's "
           "script and seqeval define them. "
           "An entity is right if its type, its start and its end all are. Tags may be in the BIO, "
           "BIOES or BILOU scheme.",
    .inputs = {"scores", "label"},
});

}  // namespace
}  // namespace paddle_mini
