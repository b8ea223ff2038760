// The extension behind the package. paddle_mini/_core.pyi has its signatures.

#include "api/service.h"
#include "model/embeddings.h"
#include "python/inputs.h"

namespace paddle_mini {
namespace {

using NumpyMatrix = nb::ndarray<nb::numpy, float, nb::ndim<2>>;

NumpyMatrix ToNumpy(std::vector<float> values, size_t cols) {
  auto* owned = new std::vector<float>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* gone) noexcept { delete static_cast<decltype(owned)>(gone); });
  return {owned->data(), {owned->size() / cols, cols}, owner};
}

nb::tuple NamesAndScores(const std::vector<Choice>& choices, size_t cols) {
  nb::list names;
  std::vector<float> scores;
  for (const Choice& choice : choices) {
    names.append(Text(choice.name));
    scores.push_back(choice.score);
  }
  return nb::make_tuple(names, ToNumpy(std::move(scores), cols));
}

// Calls ask(source) without the GIL. `data` is a path, or a list of columns.
template <class Ask>
void WithSource(nb::handle data, const Ask& ask) {
  std::optional<PythonInputs> inputs;
  const Service::PathOrInputs source = nb::isinstance<nb::str>(data)
                                           ? Service::PathOrInputs(nb::cast<std::string>(data))
                                           : inputs.emplace(nb::cast<nb::list>(data)).get();
  const nb::gil_scoped_release released;
  ask(source);
}

NumpyMatrix Scores(const Service& service, nb::handle data) {
  std::vector<float> scores;
  WithSource(data, [&](const Service::PathOrInputs& source) { service.Scores(source, scores); });
  return ToNumpy(std::move(scores), service.width());
}

nb::tuple TopLabels(const Service& service, nb::handle data, int k) {
  std::vector<Choice> labels;
  WithSource(data,
             [&](const Service::PathOrInputs& asked) { k = service.TopLabels(asked, k, labels); });
  return NamesAndScores(labels, k);
}

nb::tuple TopItems(const Service& service, const nb::list& user,
                   const std::vector<std::string>& exclude, int k) {
  std::vector<const char*> names;
  for (const std::string& name : exclude) names.push_back(name.c_str());
  std::vector<Choice> items;
  WithSource(user, [&](const Service::PathOrInputs& source) {
    service.TopItems(std::get<0>(source), names, k, items);
  });
  return NamesAndScores(items, 1);
}

nb::list Texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(Text(text));
  return list;
}

nb::tuple EmbeddingsOf(const Service& service, const std::string& layer) {
  Embeddings table = ReadEmbeddings(service.model(), layer);
  return nb::make_tuple(Texts(table.names), ToNumpy(std::move(table.values), table.width));
}

// nanobind's own would fail on a message that quotes bytes that are not UTF-8.
// Messages name the program's flags, which are keywords here.
std::string WithKeywords(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> kKeywords[] = {
      {"--resume", "resume=True"},
      {"--overwrite", "overwrite=True"},
      {"--save_dir", "save_dir"},
      {"--init_model_path", "init_model_path"},
      {"--valid_data", "valid_data"},
      {"--layer", "layer"},
      {"--output_layer", "output_layer"},
      {"--label_column", "label_column"},
      {"--set=", ""},
      {"Predict without --top_k", "Use predict"},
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
  nb::class_<Service>(module, "Service")
      .def(nb::init<const std::string&, const std::string&, int>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def("columns", [](const Service& service) { return Texts(service.columns()); })
      .def("scores", Scores)
      .def("top_labels", TopLabels)
      .def("top_items", TopItems)
      .def("embeddings", EmbeddingsOf);
  BindTraining(module);
}

}  // namespace
}  // namespace paddle_mini

NB_MODULE(_core, module) { paddle_mini::Bind(module); }
