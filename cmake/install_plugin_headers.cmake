# Installs the headers that a plugin starts from and those that they include, and so no others.
# install.cmake sets `roots` and `destination`.
set(wanted
  data/reader.h
  math/dense.h
  math/launch.h
  math/sparse.h
  paddle_mini/composite.h
  paddle_mini/decoder.h
  paddle_mini/layer.h
  paddle_mini/onnx_form.h
  paddle_mini/pointwise_activation.h
  paddle_mini/pointwise_cost.h
  paddle_mini/regrouper.h
  trainer/callback.h
  trainer/evaluator.h
  trainer/update_rule.h)

cmake_policy(PUSH)
cmake_policy(VERSION 3.22) # An install script starts with none set.
set(done "")
while(wanted)
  list(POP_FRONT wanted header)
  if(header IN_LIST done)
    continue()
  endif()
  list(APPEND done ${header})
  unset(file)
  find_file(file ${header} PATHS ${roots} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE top)
  file(INSTALL "${file}" DESTINATION "${top}/${folder}")
  file(STRINGS "${file}" includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"google/")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND wanted ${includes})
endwhile()
cmake_policy(POP)
