#include "python/inputs.h"

#include <climits>

#include "data/io/arrow_import.h"

namespace paddle_mini {
namespace {

int Size(size_t size) {
  if (size > INT_MAX) Fail("an array may have up to 2^31 rows or columns. Give it in parts.");
  return static_cast<int>(size);
}

template <class T>
std::span<const T> ValuesOf(nb::handle array) {
  const auto values =
      nb::cast<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>(array, /*convert=*/false);
  return {values.data(), values.size()};
}

TextColumn TextOf(nb::handle list) {
  TextColumn cells;
  for (const nb::handle cell : list) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(cell.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    cells.Add({text, static_cast<size_t>(size)});
  }
  return cells;
}

NumberColumn NumbersOf(nb::handle array) {
  using Storage = NumberColumn::Storage;
  const auto values = nb::cast<nb::ndarray<nb::ro, nb::device::cpu>>(array, /*convert=*/false);
  const nb::dlpack::dtype type = values.dtype();
  return {.data = values.data(),
          .storage = type == nb::dtype<float>()     ? Storage::kFloat
                     : type == nb::dtype<double>()  ? Storage::kDouble
                     : type == nb::dtype<int64_t>() ? Storage::kInt64
                     : type == nb::dtype<int32_t>() ? Storage::kInt32
                                                    : Storage::kByte,
          .count = Size(values.shape(0)),
          .width = values.ndim() == 2 ? Size(values.shape(1)) : 0,
          .stride = values.stride(0)};
}

void AddArrowStream(const char* name, nb::handle capsule, Request& request) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  Table table;
  {
    const nb::gil_scoped_release released;  // Its producer may be waiting on threads of its own.
    table = ImportArrowStream(*stream, name ? Cat("the column ", Quote(name)) : "the table");
  }
  request.AddFindingsOf(table);
  for (size_t i = 0; i < table.names.size(); ++i) {
    const std::string& own = table.names[i];
    const std::string whole = name == nullptr ? own : own.empty() ? name : Cat(name, ".", own);
    request.Add(whole.empty() ? nullptr : whole.c_str(), table.num_rows,
                std::move(table.columns[i]));
  }
}

// It starts with its kind.
void AddTuple(const char* name, nb::handle parts, Request& request) {
  const auto kind = nb::cast<std::string>(parts[0]);
  if (kind == "arrow") return AddArrowStream(name, parts[1], request);
  if (kind == "times") {
    NumberColumn times = NumbersOf(parts[1]);
    times.is_time = true;
    return request.Add(name, times.count, times);
  }
  const std::span<const int> first = ValuesOf<int>(parts[1]);
  if (kind == "categories") {
    return request.Add(name, Size(first.size()),
                       NameColumn{std::make_shared<TextColumn>(TextOf(parts[2])),
                                  {first.begin(), first.end()},
                                  {},
                                  /*is_categorical=*/true});
  }
  request.Add({.name = name,
               .rows = Size(first.size() - 1),
               .values = ValuesOf<float>(parts[3]).data(),
               .width = nb::cast<int>(parts[4]),
               .row_starts = first.data(),
               .indices = ValuesOf<int>(parts[2]).data()});
}

}  // namespace

void AddColumns(const nb::list& columns, Request& request) {
  for (const nb::handle column : columns) {
    const nb::object given = column[0], contents = column[1];
    const char* name = given.is_none() ? nullptr : nb::cast<nb::str>(given).c_str();
    if (nb::isinstance<nb::list>(contents)) {
      request.Add(name, Size(nb::len(contents)), TextOf(contents));
    } else if (nb::isinstance<nb::tuple>(contents)) {
      AddTuple(name, contents, request);
    } else {
      const NumberColumn numbers = NumbersOf(contents);
      request.Add(name, numbers.count, WithEveryDigit(numbers));
    }
  }
}

}  // namespace paddle_mini
