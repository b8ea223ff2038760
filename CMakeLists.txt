cmake_minimum_required(VERSION 3.22)
project(paddle_mini VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Trains a graph of layers from a text config")

option(PM_CUDA "Build the CUDA back end" OFF)
option(PM_PYTHON "Build the Python package" OFF)
option(PM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PM_VENDOR_LIBRARIES "Build a wheel for auditwheel to copy the libraries into" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # For libraries outside the system's folders, as conda's.

include(GNUInstallDirs)
# Apart from a host's headers, so that math/ and data/ are on no host's include path.
set(pm_plugin_headers ${CMAKE_INSTALL_INCLUDEDIR}/paddle_mini/plugin)

include(cmake/dependencies.cmake)
include(cmake/units.cmake)
include(cmake/folders.cmake)

# In order of what may use what.
add_subdirectory(proto)
add_subdirectory(math)
add_subdirectory(paddle_mini)
add_subdirectory(layers)
add_subdirectory(data)
add_subdirectory(model)
add_subdirectory(trainer)
add_subdirectory(api)
add_subdirectory(serve)
add_subdirectory(cli)
if(PM_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/install.cmake)

if(PM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/outside)
  add_subdirectory(bench)
endif()
