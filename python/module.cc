// The extension behind the package. paddle_mini/_core.pyi has its signatures.

#include <nanobind/stl/optional.h>

#include "api/service.h"
#include "model/embeddings.h"
#include "model/model_file.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/progress.h"
#include "python/inputs.h"
#include "trainer/report/report.h"
#include "trainer/run/import.h"

namespace paddle_mini {
namespace {

// Messages name the program's flags, which are keywords here.
std::string WithKeywords(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> kKeywords[] = {
      {"--resume", "resume=True"},
      {"--overwrite", "overwrite=True"},
      {"--save_dir", "save_dir"},
      {"--init_model_path", "init_model_path"},
      {"--valid_data", "valid_data"},
      {"--layer", "layer"},
      {"--pretrained", "pretrained"},
      {"--output_layer", "output_layer"},
      {"--label_column", "label_column"},
      {"--query_column", "query_column"},
      {"--min_rating", "min_rating"},
      {"--weight_column", "weight_column"},
      {"--position_column", "position_column"},
      {"--metrics", "metrics"},
      {"--task", "task"},
      {"--set=", ""},
      {"Leave out top_k", "Use predict"},
      {"--plugin=lib.so", "load_plugin"}};
  for (const auto& [flag, keyword] : kKeywords) {
    for (size_t at = 0; (at = message.find(flag, at)) != std::string::npos; at += keyword.size()) {
      if (at == 0 || message[at - 1] == ' ')
        message.replace(at, flag.size(), keyword);
      else
        ++at;
    }
  }
  return message;
}

using NumpyMatrix = nb::ndarray<nb::numpy, float, nb::ndim<2>>;

NumpyMatrix ToNumpy(std::vector<float> values, size_t cols) {
  auto* owned = new std::vector<float>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* gone) noexcept { delete static_cast<decltype(owned)>(gone); });
  return {owned->data(), {owned->size() / cols, cols}, owner};
}

nb::tuple NamesAndScores(const std::vector<Choice>& choices, size_t cols, const nb::list& notes) {
  nb::list names;
  std::vector<float> scores;
  for (const Choice& choice : choices) {
    names.append(Text(choice.name));
    scores.push_back(choice.score);
  }
  return nb::make_tuple(names, ToNumpy(std::move(scores), cols), notes);
}

// Whether a signal's handler has raised an exception, such as KeyboardInterrupt, which is then set.
bool HasSignal(Stopwatch& since_check) {
  if (since_check.seconds() < 0.1) return false;  // Taking the GIL can mean a wait of 5 ms.
  since_check = {};
  const nb::gil_scoped_acquire held;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

// It runs without the GIL, and Ctrl-C stops it.
void RunReleased(const std::string& name, const std::function<void()>& work) {
  try {
    const nb::gil_scoped_release released;
    const ProgressWatch watch(nullptr,
                              [since = Stopwatch()]() mutable { return HasSignal(since); });
    const Phase phase(name);
    work();
  } catch (const Cancelled&) {
    throw nb::python_error();
  }
}

nb::list LinesOf(const Notes& notes) {
  std::vector<std::string> lines = notes.Lines();
  for (std::string& line : lines) line = WithKeywords(line);
  return Texts(lines);
}

// Calls ask(data, notes) without the GIL, and returns the notes. `data` is a path, or a list of
// columns.
nb::list Ask(nb::handle data, const std::function<void(const Service::Data&, Notes*)>& ask) {
  Request request("the request");
  const bool is_path = nb::isinstance<nb::str>(data);
  if (!is_path) AddColumns(nb::cast<nb::list>(data), request);
  const Service::Data given = is_path ? Service::Data(nb::cast<std::string>(data)) : &request;
  Notes notes;
  const auto work = [&] { ask(given, &notes); };
  RunReleased("predicting", std::ref(work));
  return LinesOf(notes);
}

// `data` is as for Ask. The `report` is left out if it has no path.
nb::tuple Evaluate(const Service& service, nb::handle data, const std::vector<std::string>& metrics,
                   const std::string& report, const std::string& model_path) {
  const Model& model = service.model();
  const bool is_path = nb::isinstance<nb::str>(data);
  const std::string name = is_path ? nb::cast<std::string>(data) : "<data>";
  Source source;
  if (!is_path) source.table = TableOf(name, nb::cast<nb::list>(data), model.config);
  TestResult result;
  RunReleased("testing", [&] {
    CpuDevice host;
    is_path ? void(source = OpenTestData(model, name, host)) : PrepareTestData(model, source);
    const TestRequest request{metrics, /*names_samples=*/true};
    result = TestModel(model, source, request, /*seeks_baselines=*/true, host);
    if (!report.empty())
      WriteTextFile(report, DrawReport({model_path, name, result}, model, source, request, host));
  });
  nb::list estimates;
  for (const auto& [metric, interval, baseline, of_samples] : result.estimates) {
    estimates.append(nb::make_tuple(Text(metric.name), metric.value, interval.low, interval.high,
                                    baseline ? baseline->value : NAN,
                                    ToNumpy({of_samples.begin(), of_samples.end()}, 1)));
  }
  return nb::make_tuple(estimates, Texts(result.sample_names), LinesOf(result.notes));
}

nb::tuple Scores(const Service& service, nb::handle data) {
  std::vector<float> scores;
  const nb::list notes = Ask(
      data, [&](const Service::Data& given, Notes* out) { service.Scores(given, scores, out); });
  return nb::make_tuple(ToNumpy(std::move(scores), service.width()), notes);
}

nb::tuple TopLabels(const Service& service, nb::handle data, int k) {
  std::vector<Choice> labels;
  const nb::list notes = Ask(data, [&](const Service::Data& given, Notes* out) {
    k = service.TopLabels(given, k, labels, out);
  });
  return NamesAndScores(labels, k, notes);
}

using Names = std::vector<std::string>;

std::vector<const char*> PointersTo(const Names& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

// A `user` with no columns is an anonymous visitor.
nb::tuple TopItems(const Service& service, const nb::list& user, const Names& history,
                   const Names& exclude, const std::optional<Names>& only, int k) {
  const auto chosen = PointersTo(history), excluded = PointersTo(exclude),
             allowed = PointersTo(only.value_or(Names()));
  const ItemLists lists{chosen, excluded, only ? std::optional<ItemNames>(allowed) : std::nullopt};
  const bool is_visitor = user.size() == 0;
  std::vector<Choice> items;
  const nb::list notes = Ask(user, [&](const Service::Data& given, Notes* out) {
    service.TopItems(is_visitor ? nullptr : std::get<Request*>(given), lists, k, items, out);
  });
  return NamesAndScores(items, 1, notes);
}

nb::tuple SimilarItems(const Service& service, const std::string& item,
                       const std::optional<Names>& only, int k) {
  const std::vector<const char*> allowed = PointersTo(only.value_or(Names()));
  std::vector<Choice> items;
  const nb::list notes = Ask(nb::list(), [&](const Service::Data& /*given*/, Notes* out) {
    service.SimilarItems(item, only ? std::optional<ItemNames>(allowed) : std::nullopt, k, items,
                         out);
  });
  return NamesAndScores(items, 1, notes);
}

nb::tuple Embed(const Service& service, nb::handle data, const std::string& side) {
  std::vector<float> vectors;
  const nb::list notes = Ask(data, [&](const Service::Data& given, Notes* out) {
    service.Embed(given, SideNamed(side), vectors, out);
  });
  return nb::make_tuple(ToNumpy(std::move(vectors), service.EmbeddingWidth()), notes);
}

nb::tuple MakeIndex(const Service& service, nb::handle corpus, const std::string& file) {
  if (corpus.is_none()) return nb::make_tuple(service.MakeIndex(std::nullopt, file), nb::list());
  Index index;
  const nb::list notes = Ask(corpus, [&](const Service::Data& given, Notes* out) {
    index = service.MakeIndex(given, file, out);
  });
  return nb::make_tuple(std::move(index), notes);
}

nb::tuple Search(const Service& service, const Index& index, nb::handle queries, int k) {
  std::vector<Hit> hits;
  const nb::list notes = Ask(queries, [&](const Service::Data& given, Notes* out) {
    hits = service.Search(index, given, k, out);
  });
  nb::list ids, rows;
  std::vector<float> scores;
  for (const Hit& hit : hits) {
    ids.append(Text(index.ids[hit.document]));
    rows.append(hit.document);
    scores.push_back(hit.score);
  }
  return nb::make_tuple(ids, rows, ToNumpy(std::move(scores), std::min(k, index.size())), notes);
}

void Import(const std::string& pretrained, const std::string& save_dir,
            std::optional<std::string> query_prefix, std::optional<std::string> document_prefix,
            std::optional<int> max_length, bool overwrite) {
  ImportInto(pretrained, save_dir,
             {{std::move(query_prefix), std::move(document_prefix)}, max_length}, overwrite);
}

nb::tuple EmbeddingsOf(const Service& service, const std::string& layer) {
  Embeddings table = ReadEmbeddings(service.model(), layer);
  return nb::make_tuple(Texts(table.names), ToNumpy(std::move(table.values), table.width));
}

// nanobind's own would fail on a message that quotes bytes that are not UTF-8.
void TranslateError(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), Text(WithKeywords(error.what())).ptr());
  }
}

void Bind(nb::module_& module) {
  PyObject* error = PyErr_NewExceptionWithDoc(
      "paddle_mini.Error", "A mistake in a config, the data or a model file.", nullptr, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(TranslateError, error);

  module.attr("VERSION") = PM_VERSION;
  module.def("load_plugin", LoadPlugin);
  module.def("import_model", Import, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Index>(module, "Index", "A corpus, embedded for searching.")
      .def("__len__", &Index::size);
  nb::class_<Service>(module, "Service")
      .def(nb::init<const std::string&, const std::string&, int>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def("columns", [](const Service& service) { return Texts(service.columns()); })
      .def("untyped", [](const Service& service) { return service.model().schema.untyped(); })
      .def("classes", [](const Service& service) { return Texts(service.classes()); })
      .def("positive_class",
           [](const Service& service) -> nb::object {
             if (service.positive_class()) return Text(*service.positive_class());
             return nb::none();
           })
      .def("reads_tables",
           [](const Service& service) { return ReaderOf(service.model().config).is_table; })
      .def("label_column",
           [](const Service& service) {
             return Text(service.model().schema.ColumnOf(ColumnSchema::LABEL));
           })
      .def("save", [](const Service& service,
                      const std::string& path) { SaveModel(service.model(), path); })
      .def("evaluate", Evaluate)
      .def("scores", Scores)
      .def("top_labels", TopLabels)
      .def("top_items", TopItems, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("similar_items", SimilarItems, nb::arg(), nb::arg().none(), nb::arg())
      .def("embed", Embed)
      .def("index", MakeIndex, nb::arg().none(), nb::arg())
      .def("search", Search)
      .def("embeddings", EmbeddingsOf);
  BindTraining(module);
}

}  // namespace
}  // namespace paddle_mini

NB_MODULE(_core, module) { paddle_mini::Bind(module); }
