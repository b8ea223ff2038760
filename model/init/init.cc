#include "model/init/init.h"

#include <algorithm>

#include "data/features/column_survey.h"
#include "data/io/side_files.h"
#include "data/io/split.h"
#include "model/init/column_profile.h"
#include "model/init/features.h"
#include "model/init/findings.h"
#include "model/init/recurrence.h"
#include "model/model.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

using FoundTask = Findings::Task;

class Inspection {
 public:
  Inspection(const Config& given, Source data, const std::string& task, CpuDevice& host)
      : task_(task), host_(host) {
    constexpr int kMostCells = 20'000'000, kMostRows = 500'000;
    found_.data = given.proto.data_config();
    found_.save_dir = given.proto.save_dir();
    found_.rows = data.stream ? data.stream->survey().whole.rows : data.table.num_rows;
    const int columns = std::max<int>(std::ssize(data.table.names), 1);
    table_ = SampleOf(std::move(data), std::min(kMostCells / columns, kMostRows));
    found_.samples = found_.rows;
  }

  std::string Run() {
    Recommends() ? FindChoices() : FindLabelsAndFeatures();
    if (table_.num_rows < found_.rows)
      Remark("This is based on ", table_.num_rows, " randomly sampled rows.");
    std::string text = WriteConfig(found_);
    // Tries the config, so that any error that training would hit is reported now.
    Source rows{table_};
    Config trial = ConfigOf(text);
    trial.proto.mutable_model_config()->clear_ensemble();
    const Model model = FitModel(trial, rows, host_, host_);
    if (!found_.data.time_column().empty())
      ReadTimes(rows.table, model.schema, found_.data.time_column());
    const std::vector<int>& costs = model.network.graph().objective_nodes();
    PreprocessorOf(model, costs, Purpose::kTraining)->Encode(std::move(rows.table), host_);
    return text;
  }

 private:
  void Remark(const auto&... parts) { found_.remarks.push_back(Cat(parts...)); }

  Config ConfigOf(const std::string& text) const {
    return {ParseConfig(text).proto, SourceMap(table_.path)};
  }

  bool Recommends() const {
    DataConfig data = found_.data;
    if (data.has_user_column() || data.has_item_column()) return true;
    FindUsualColumns(table_, data);
    return task_.empty() && !data.has_label_column() && !data.has_query_column() &&
           !table_.IndexOf(data.label_column()) && table_.IndexOf(data.user_column()) &&
           table_.IndexOf(data.item_column());
  }

  void FindTimeColumn() {
    for (int i = 0; i < std::ssize(table_.names) && !found_.data.has_time_column(); ++i) {
      const std::string& name = table_.names[i];
      ColumnSurvey survey;
      survey.Add(table_.columns[i], table_.num_rows);
      std::string doubt;
      const ColumnSchema type = survey.Infer(name, found_.data, doubt);
      const bool is_named = SameName(name, "time") || SameName(name, "timestamp");
      if (type.type() != ColumnSchema::TIME && !(is_named && type.type() == ColumnSchema::NUMBER))
        continue;
      if (type.gaps() == 0)
        found_.data.set_time_column(name);
      else
        Remark("Note: ", Quote(name), " cannot order the rows, as it has ",
               Count(type.gaps(), "missing value"), ".");
    }
    if (found_.data.time_column().empty()) found_.data.clear_time_column();
  }

  void FindChoices() {
    DataConfig& data = found_.data;
    if (data.has_label_column() || data.has_query_column() || !task_.empty()) {
      Fail(
          "a recommender has no label, query or task: each row is an interaction between a user "
          "and an item. To predict a column, leave out --user_column and --item_column. To keep "
          "only good ratings, give --rating_column and --min_rating.");
    }
    found_.task = FoundTask::kRecommending;
    FindUsualColumns(table_, data);
    FindTimeColumn();
    found_.samples = ColumnProfile::Of(table_, data.user_column(), "user_column").values.size();
    found_.classes = ColumnProfile::Of(table_, data.item_column(), "item_column").values.size();
    Remark("Recommends ", Quote(data.item_column()), " to ", Quote(data.user_column()), ", from ",
           Count(found_.rows, "row"), " of ", Count(found_.samples, "user"), " and ",
           Count(found_.classes, "item"), ".",
           data.has_time_column() ? Cat(" ", Quote(data.time_column()),
                                        " orders them; an empty --time_column= ignores the order.")
                                  : "");
    std::vector<std::string> unused = OwnColumnsOf(table_);
    for (const std::string& used :
         {data.user_column(), data.item_column(), data.time_column(), data.weight_column(),
          data.has_min_rating() ? data.rating_column() : ""})
      std::erase_if(unused, [&](const std::string& name) { return SameName(name, used); });
    if (!unused.empty()) {
      Remark("Left out: ", NamesOf(unused), ".",
             data.has_min_rating() ? ""
                                   : " Every row counts as a positive interaction; --rating_column "
                                     "and --min_rating keep only good ratings.");
    }
  }

  bool HasQueries() const {
    return !table_.queries.empty() || found_.data.has_query_column() ||
           table_.IndexOf(kQueryFileColumn) || table_.IndexOf(kQueryColumn) ||
           table_.IndexOf("query_id");
  }

  struct Draft {
    Reading reading;
    int64_t samples;
  };

  // A plain config gives the columns the types and the roles that training will.
  Draft DrawDraft(bool ranks) const {
    Findings plain{ranks ? FoundTask::kRanking : FoundTask::kClasses, found_.data};
    plain.data.clear_position_column();
    if (found_.data.has_position_column())
      plain.data.add_ignore_columns(found_.data.position_column());
    plain.rows = plain.samples = 1;
    if (table_.user_named) {
      plain.numbers = plain.categories = 1;
    } else if (table_.IndexOf("text")) {
      plain.texts = {""};
    } else {
      plain.matrix_width = 1;
    }
    Source rows{table_};
    Reading reading = DrawBlueprint(ConfigOf(WriteConfig(plain)), rows, nullptr, host_).reading;
    return {std::move(reading), rows.table.NumSamples()};
  }

  // Unless the query was named, ranking takes numeric labels and a query of several rows.
  std::optional<Draft> DraftOfRanker(const ColumnProfile& label) const {
    const bool is_told = found_.data.has_query_column();
    if (!task_.empty() || !HasQueries() || !(is_told || label.numbers == label.cells)) return {};
    Draft draft = DrawDraft(/*ranks=*/true);
    if (!is_told && draft.samples == table_.num_rows) return {};
    return draft;
  }

  void FindLabelsAndFeatures() {
    const Draft plain = DrawDraft(/*ranks=*/false);
    const std::string name = plain.reading.schema.ColumnOf(ColumnSchema::LABEL);
    const ColumnProfile label = ColumnProfile::Of(table_, name, "the label", /*is_label=*/true);
    const std::optional<Draft> ranker = DraftOfRanker(label);
    const Reading& reading = ranker ? ranker->reading : plain.reading;
    const std::string what = table_.user_named ? Quote(name) : "the label";
    ranker ? FindQueries(what, label, *ranker) : FindTask(what, label);
    if (table_.user_named && !found_.data.has_label_column()) {
      found_.data.set_label_column(name);
      if (!SameName(name, "label"))
        Remark("No label column was given, so the label is ", what,
               ". --label_column chooses another.");
    }
    FindFeatures(table_, reading.schema, found_);
    if (!ranker) FindRecurrence(reading.schema);
    for (const std::string& note : reading.notes.Lines())
      Remark("Note: ",
             note.substr(note.starts_with(table_.path + ": ") ? table_.path.size() + 2 : 0));
  }

  // A large table gets enough steps to memorise its rows anyway.
  void FindRecurrence(const Schema& schema) {
    constexpr int64_t kMostRows = 15'000;
    if (found_.rows >= kMostRows || found_.numbers + found_.categories == 0) return;
    const int64_t repeats = CountRecurringRows(table_, schema);
    found_.rows_recur = repeats > 0;
    if (!found_.rows_recur) return;
    Remark(repeats,
           " rows repeat an earlier one, including its label, so the model is set to fit the rows "
           "closely. If they are accidental duplicates, remove them, as they also inflate the "
           "validation metrics.");
  }

  void FindQueries(const std::string& what, const ColumnProfile& label, const Draft& draft) {
    constexpr double kMostGrade = 10;
    found_.task = FoundTask::kRanking;
    found_.samples = std::max<int64_t>(draft.samples * found_.rows / table_.num_rows, 1);
    found_.has_large_grades = label.highest > kMostGrade;
    const std::string& query = draft.reading.schema.ColumnOf(ColumnSchema::QUERY);
    if (table_.user_named && query != kQueryFileColumn) found_.data.set_query_column(query);
    Remark("Ranks the rows of each query by ", what, ", from ", Count(found_.rows, "row"), " in ",
           Count(found_.samples, "query", "queries"), ".",
           found_.data.has_position_column() || label.values.size() > 2 || !table_.user_named
               ? ""
               : " If these are clicks, --position_column corrects for where each row was shown.");
  }

  void FindTask(const std::string& what, const ColumnProfile& label) {
    // A softmax draws one of a line's labels for each pass, as fastText does.
    const bool is_fasttext = found_.data.format() == "fasttext";
    const bool are_numbers =
        label.cells > 0 && 10 * label.numbers >= 9 * label.cells && !is_fasttext;
    const std::string from = Cat(", from ", Count(found_.rows, "row"), ".");
    if (task_ == "multilabel" || (task_.empty() && label.HasSets() && !is_fasttext)) {
      found_.task = FoundTask::kLabelSets;
      found_.classes = label.items.size();
      return Remark("Predicts ", what, ", which is any number of ",
                    Count(found_.classes, "class", "classes"), from);
    }
    if (task_ == "regression" || (task_.empty() && are_numbers && !label.NumbersNameClasses())) {
      found_.task = FoundTask::kNumber;
      return Remark("Predicts the mean of ", what, ", as a number", from,
                    label.fractions == 0 && task_.empty()
                        ? " If its numbers are class ids, give --task=classification."
                        : "");
    }
    if (task_.empty() && label.IsUnique()) {
      Fail(table_.path, ": nearly every row has its own value of ", what,
           ", so it cannot be a class label. Name the label with --label_column; the columns are: ",
           NamesOf(table_.names), ".");
    }
    const bool has_gap_classes = !are_numbers && label.num_items == label.cells;
    found_.classes = has_gap_classes || is_fasttext ? label.items.size() : label.values.size();
    // Training may tell 7 from 007, and a softmax suits any number of classes.
    const bool are_two = found_.classes == 2 && (!are_numbers || label.items.size() == 2);
    found_.task = are_two && !is_fasttext && label.fractions == 0 ? FoundTask::kTwoClasses
                                                                  : FoundTask::kClasses;
    Remark("Predicts ", what, ", which is one of ", Count(found_.classes, "class", "classes"), from,
           are_numbers && found_.classes > 2 && task_.empty()
               ? " If its numbers are quantities, give --task=regression."
               : "");
  }

  const std::string& task_;
  CpuDevice& host_;
  Table table_;  // All the rows, or a sample.
  Findings found_;
};

}  // namespace

std::string SuggestConfig(const Config& given, const Source& data, const std::string& task,
                          CpuDevice& host) {
  const std::vector<std::string> tasks = {"classification", "regression", "multilabel"};
  if (!task.empty() && std::ranges::count(tasks, task) == 0)
    Fail("--task is ", Quote(task), ". ", Suggest(task, tasks));
  const Phase phase("looking at the columns");
  return Inspection(given, data, task, host).Run();
}

}  // namespace paddle_mini
