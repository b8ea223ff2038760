#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <climits>

#include "api/include/paddle_mini/predictor.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {

namespace nb = nanobind;

// The columns that _data.py makes, as Inputs. The arrays are read in place, so the list that holds
// them has to outlive this.
class PythonInputs {
 public:
  explicit PythonInputs(const nb::list& columns) {
    for (const nb::handle column : columns) {
      const nb::object name = column[0], contents = column[1];
      Input& input = inputs_.emplace_back();
      if (!name.is_none()) input.name = nb::cast<nb::str>(name).c_str();
      if (nb::isinstance<nb::list>(contents)) {
        SetText(contents, input);
      } else if (nb::isinstance<nb::tuple>(contents)) {
        SetSparse(contents, input);
      } else {
        const auto values = ArrayOf<float>(contents);
        input.rows = Size(values.shape(0));
        input.values = values.data();
        input.width = values.ndim() == 2 ? Size(values.shape(1)) : 0;
      }
    }
  }

  std::span<const Input> get() const { return inputs_; }

 private:
  template <class T>
  using NumpyArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

  template <class T>
  static NumpyArray<T> ArrayOf(nb::handle array) {
    return nb::cast<NumpyArray<T>>(array, /*convert=*/false);
  }

  static int Size(size_t size) {
    if (size > INT_MAX) Fail("an array may have up to 2^31 rows or columns. Give it in parts.");
    return static_cast<int>(size);
  }

  void SetText(nb::handle list, Input& input) {
    std::vector<const char*>& cells = texts_.emplace_back();
    for (const nb::handle cell : list) {
      cells.push_back(PyUnicode_AsUTF8AndSize(cell.ptr(), nullptr));
      if (cells.back() == nullptr) throw nb::python_error();
    }
    input.rows = Size(cells.size());
    input.text = cells.data();
  }

  static void SetSparse(nb::handle parts, Input& input) {
    const auto row_starts = ArrayOf<int>(parts[0]);
    input.rows = Size(row_starts.size() - 1);
    input.row_starts = row_starts.data();
    input.indices = ArrayOf<int>(parts[1]).data();
    input.values = ArrayOf<float>(parts[2]).data();
    input.width = nb::cast<int>(parts[3]);
  }

  std::vector<Input> inputs_;
  std::vector<std::vector<const char*>> texts_;
};

// Names in data files need not be UTF-8.
inline nb::str Text(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

void BindTraining(nb::module_& module);

}  // namespace paddle_mini
