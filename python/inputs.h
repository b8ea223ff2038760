#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/request.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

namespace nb = nanobind;

// Adds the columns that _data.py makes. Arrays are read in place, so the list that holds them has
// to outlive the request.
void AddColumns(const nb::list& columns, Request& request);

// Names in data files need not be UTF-8.
inline nb::str Text(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

inline nb::list Texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(Text(text));
  return list;
}

// The table of those columns, as a file in the config's format would give it. It borrows their
// numbers.
Table TableOf(const std::string& name, const nb::list& columns, const Config& config);

void BindTraining(nb::module_& module);

}  // namespace paddle_mini
