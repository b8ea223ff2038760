#include "trainer/run/run_data.h"

#include <filesystem>

#include "model/classes.h"
#include "model/embeddings.h"
#include "model/fine_tuning.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "model/pretrained/pretrained.h"
#include "trainer/optim/optimizer.h"
#include "trainer/run/run_state.h"

namespace paddle_mini {

std::optional<Table> RunData::InMemory(const std::string& name) const {
  return parts_.options.read && !name.empty() ? parts_.options.read(name) : std::nullopt;
}

// A resumed run reads the data as it did before: in memory or streamed, whatever memory there is
// now, and with the columns that it found.
Source RunData::ReadTrainingData(const std::optional<Model>& resumed) {
  Ranks& ranks = *parts_.options.ranks;
  if (std::optional<Table> table = InMemory(files().train_data())) return {std::move(*table)};
  if (!resumed) return OpenTrainingData(parts_.config, parts_.graph, parts_.host, ranks);
  return OpenSource(resumed->config, parts_.graph.takes_sequences(), files().train_data(),
                    parts_.run.shuffle_buffer() > 0 ? Hold::kNever : Hold::kAlways, parts_.host,
                    ranks);
}

Source RunData::Read(const std::string& field, const Model& model, const std::string& name) {
  Source source;
  if (std::optional<Table> table = InMemory(name)) {
    source.table = std::move(*table);
    PrepareTestData(model, source);
  } else if (!name.empty()) {
    source = OpenTestData(model, name, parts_.host, *parts_.options.ranks);
  }
  Record(field, source);
  return source;
}

void RunData::Record(const std::string& field, Source& source) {
  Ranks& ranks = *parts_.options.ranks;
  const uint64_t hash = source.Hash(field == "train_data", parts_.host);
  // Before format version 3 arrays were hashed as text, so those cannot be compared.
  if (began_untyped_ && InMemory(source.table.path)) parts_.run.mutable_data()->erase(field);
  RecordData(field, source.table.path, hash, parts_.run);
  if (ranks.Any(GatherValues(ranks, hash)[0] != hash))
    Fail(source.table.path,
         ": the ranks read different rows from it. Give all ranks the same file.");
}

// A run may start from the model that it replaces, and a refit needs that after it was set aside.
std::string RunData::StartingPath() const {
  namespace fs = std::filesystem;
  const std::string& start = parts_.config.proto.init_model_path();
  const RunFolder& folder = parts_.folder;
  if (start.empty() || Exists(folder.model()) || !Exists(folder.replaced_model())) return start;
  std::error_code ignored;
  const bool is_own =
      fs::equivalent(start, folder.path(), ignored) ||
      fs::weakly_canonical(start, ignored) == fs::weakly_canonical(folder.model(), ignored);
  return is_own ? folder.replaced_model() : start;
}

Source RunData::Prepare(const std::optional<Model>& resumed) {
  const std::string start = StartingPath();
  if (!resumed && !start.empty() && IsModelFile(start)) earlier_ = LoadModel(start, parts_.host);
  const std::optional<Model>& before = resumed ? resumed : earlier_;
  began_untyped_ = resumed && resumed->schema.untyped();
  Source all = ReadTrainingData(resumed);
  // In-memory rows are hashed before they are converted. A stream is hashed during a scan that is
  // needed anyway.
  if (!all.stream) Record("train_data", all);
  blueprint_.emplace(
      DrawBlueprint(parts_.config, all, before ? &before->schema : nullptr, parts_.host));
  Source users{blueprint_->sides.users()}, items{blueprint_->sides.items()};
  Record("user_data", users);
  Record("item_data", items);
  return all;
}

Model RunData::NewModel(Source& train, Source& valid) {
  const Config& config = parts_.config;
  RunNotes& notes = parts_.notes;
  Notes of_fitting;
  Model model = FitModel(blueprint(), train, parts_.device, parts_.host, &of_fitting);
  notes.Warn(model.network.warnings());
  const std::string start = StartingPath();
  std::optional<Model> earlier = std::exchange(earlier_, std::nullopt);
  if (config.proto.num_passes() > 0) RequireTrainingMemory(config, model.network);
  if (!start.empty() && IsModelFile(start)) {
    if (!earlier) earlier = LoadModel(start, parts_.host);
    notes.Note(StartFrom(*earlier, model));
  } else {
    if (config.proto.pretrained().empty()) {
      model.weights =
          InitialWeights(parts_.device, model.network.parameters(), config.proto.seed());
    } else {
      notes.Note(StartFromPretrained(model));
    }
    notes.Note(start.empty() ? ImportTables(model) : ReadLegacyWeights(start, model));
  }
  RequirePositiveClass(model);
  if (!std::exchange(showed_schema_, true))
    notes.out() << model.schema.Describe(model.feeds) << DescribeClasses(model);
  notes.Note(blueprint().reading.notes.Lines());
  if (!earlier) notes.Note(of_fitting.Lines());
  ReadValidation(model, valid);
  if (!valid.empty() && model.interactions)
    model.interactions->AddHeldOut(valid.table, model.schema);
  if (earlier) AddEarlierPairs(*earlier, model);
  return model;
}

void RunData::ReadValidation(const Model& model, Source& valid) {
  Source given = Read("valid_data", model, files().valid_data());
  if (!given.empty()) valid = std::move(given);
}

}  // namespace paddle_mini
