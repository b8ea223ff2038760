// The verbs `recommend` and `similar`.

#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/recommendation.h"

namespace paddle_mini {
namespace {

void PrintChoice(const std::string& asker, const std::string& item, float score) {
  std::cout << Cat(AsCell(asker), '\t', AsCell(item), '\t', score, '\n');
  RequireOutput();
}

std::optional<Table> ReadNewItems(const Model& model) {
  if (FLAGS_items.empty()) return std::nullopt;
  Table items = ReadTable(model.config, FLAGS_items, /*like_training_data=*/false);
  PrintNotes(items.notes.Lines());
  return items;
}

class ItemVerb {
 public:
  ItemVerb(const Arguments& arguments, const std::string& path)
      : arguments_(arguments),
        request_{TopKOr(10)},
        opened_(arguments, path),
        recommender_(model_, ReadNewItems(model_), opened_.devices.host()) {
    int pipes = 0;
    for (const char* flag : {"data", "history", "exclude", "only"})
      pipes += std::ranges::count(arguments.All(flag), kStandardInput) > 0 ? 1 : 0;
    if (pipes > 1) Fail("standard input can be only one of the files. Give the others by name.");
    if (const std::optional<Table> items = ReadFlag("only", "allows no items")) {
      request_.only = &only_.emplace(recommender_.ReadCandidates(*items, remarks_));
      if (only_->items.empty())
        Fail(items->path,
             ": the model has none of these items. Check that the ids match the training data's.");
    } else if (!arguments.All("only").empty()) {
      Fail("--only needs at least one item.");
    }
  }

  void Recommend() {
    std::optional<Table> history = ReadFlag("history", "adds nothing"),
                         excluded = ReadFlag("exclude", "excludes nothing");
    if (FLAGS_data.empty() && history && NamesNoUser(*history)) {
      history->AddRepeated(recommender_.user_column(), kVisitor);
      if (excluded && NamesNoUser(*excluded))
        excluded->AddRepeated(recommender_.user_column(), kVisitor);
    }
    if (history)
      history->advice = "For an anonymous visitor, give a history with only items, and no --data.";
    if (excluded)
      excluded->advice = "It takes user-item pairs. To limit everyone's items, give --only.";
    if (history) request_.history = &history_.emplace(recommender_.ReadHistory(*history, remarks_));
    if (excluded)
      request_.excluded = &excluded_.emplace(recommender_.ReadExcluded(*excluded, remarks_));
    PrintNotes(std::exchange(remarks_.notes, {}).Lines());
    const auto answer = [&](Table users) {
      recommender_.Recommend(std::move(users), request_, PrintChoice, remarks_);
    };
    if (!FLAGS_data.empty()) return AnswerPieces(model_.interactions->users, answer);
    if (!history)
      Fail("there are no users to recommend for. Give --data, or a --history with rows.");
    const Phase phase("ranking");
    history->notes = {};
    answer(std::move(*history));
    PrintNotes(remarks_.notes.Lines());
  }

  void Similar() {
    AnswerPieces(model_.interactions->items, [&](const Table& items) {
      recommender_.Similar(items, request_, PrintChoice, remarks_);
    });
  }

 private:
  // Any other column could be the users', under another name.
  bool NamesNoUser(const Table& table) const {
    const std::string known[] = {recommender_.item_column(),
                                 model_.schema.ColumnOf(ColumnSchema::ORDER),
                                 model_.config.proto.data_config().rating_column()};
    return std::ranges::all_of(table.names, [&](const std::string& name) {
      return std::ranges::any_of(known,
                                 [&](const std::string& own) { return SameName(own, name); });
    });
  }

  static void PrepareForLists(DataFiles& files, const std::string& column) {
    files.AcceptListOf(column);
    if (files.size() > 1 && files.CanStream()) files.ExpectColumnsOf(files.Head());
  }

  // A file of one column is a list of items.
  std::optional<Table> ReadFlag(const std::string& flag, std::string_view if_empty) {
    const std::string name = Join(arguments_.All(flag), ",");
    if (name.empty()) return std::nullopt;
    const Phase phase("reading " + name);
    DataFiles files(model_.config, name);
    PrepareForLists(files, recommender_.item_column());
    Table table = Pieces(files, files.All(), opened_.devices.host()).Rest().value();
    if (table.num_rows > 0) return table;
    PrintNotes({Cat(name, ": it has no rows, so it ", if_empty, ".")});
    return std::nullopt;
  }

  // Answers --data as it comes, and each of its users or items once.
  void AnswerPieces(const Catalog& known, const std::function<void(Table)>& answer) {
    const Phase phase("ranking");
    DataFiles files(model_.config, FLAGS_data);
    PrepareForLists(files, known.id_column());
    Pieces pieces(files, files.All(), opened_.devices.host(), 1, /*eager=*/true);
    Catalog answered = known.Blank();
    while (std::optional<Pieces::Piece> piece = pieces.Next()) {
      std::vector<int> fresh;
      int next = answered.size();
      answered.AddFrom(piece->table);
      const std::vector<int> ids = answered.RowsOf(piece->table);
      for (int row = 0; row < std::ssize(ids); ++row) {
        if (ids[row] < next) continue;
        fresh.push_back(row);
        ++next;
      }
      if (!fresh.empty()) answer(piece->table.Take(fresh));
      std::cout.flush();
      RequireOutput();
    }
    if (answered.size() == 0) files.RejectEmpty();
    PrintNotes(pieces.notes().Lines());
    PrintNotes(remarks_.notes.Lines());
  }

  const Arguments& arguments_;
  const VerbProgress progress_{/*prints_meanwhile=*/true};
  Recommender::Request request_;
  OpenedModel opened_;
  const Model& model_ = opened_.model;
  const Recommender recommender_;
  Recommender::Remarks remarks_;
  std::optional<Recommender::Candidates> only_;
  std::optional<Recommender::Choices> history_;
  std::optional<Recommender::Choices> excluded_;
};

}  // namespace

int RecommendVerb(const Arguments& arguments) {
  const std::vector<std::string> histories = arguments.All("history");
  ItemVerb(arguments, histories.empty() ? Required("data") : histories[0]).Recommend();
  return 0;
}

int SimilarVerb(const Arguments& arguments) {
  ItemVerb(arguments, Required("data")).Similar();
  return 0;
}

}  // namespace paddle_mini
