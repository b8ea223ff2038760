pm_add_folder(pm_serve pm_api EXCLUDE "^serve/http/")

# The program loads this from beside the library, and only to serve. A distribution's cpp-httplib is
# a shared library, whose flags pkg-config knows; conda-forge's has a CMake package.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT DEFINED ENV{CONDA_PREFIX})
  pkg_check_modules(cpp_httplib QUIET IMPORTED_TARGET cpp-httplib>=0.11.4)
endif()
if(TARGET PkgConfig::cpp_httplib)
  set(httplib PkgConfig::cpp_httplib)
else()
  find_package(httplib CONFIG QUIET)
  set(httplib httplib::httplib)
endif()
if(NOT TARGET ${httplib})
  message(STATUS "Found no cpp-httplib 0.11.4 or later, so `serve` will not work. On Debian, "
    "install libcpp-httplib-dev and pkg-config.")
  return()
endif()
pm_write_units(unit serve_http serve/http/connection.cc serve/http/listener.cc serve/http/protocol.cc)
add_library(paddle_mini_http MODULE ${unit})
target_link_libraries(paddle_mini_http PRIVATE pm_flags pm_library ${httplib} Threads::Threads)
set_target_properties(paddle_mini_http PROPERTIES INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/api)
install(TARGETS paddle_mini_http LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
