# The library loads this module from beside itself, and only to read Parquet. Apache Arrow comes from
# a pyarrow wheel, or else from an ordinary prefix such as conda's.
set(PM_PYARROW_DIR "" CACHE PATH "An installed pyarrow package, whose Arrow is to read Parquet")
set(wheel ${PM_PYARROW_DIR})
if(SKBUILD AND NOT wheel)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(wheel)
  set(headers ${wheel}/include)
  file(GLOB arrow ${wheel}/libarrow.so.*)
  file(GLOB parquet ${wheel}/libparquet.so.*)
else()
  find_path(headers parquet/arrow/reader.h NO_CACHE)
  find_library(arrow arrow NO_CACHE)
  find_library(parquet parquet NO_CACHE)
endif()
pm_version_in_headers(release ARROW_VERSION ${headers}/arrow/util/config.h)
if(NOT arrow OR NOT parquet OR NOT release OR release VERSION_LESS 25)
  message(STATUS "Found no Apache Arrow 25 or later, so Parquet cannot be read. See docs/tables.md.")
  target_compile_definitions(pm_data PRIVATE PM_ARROW_RELEASE="" PM_ARROW_LIBRARY="")
  return()
endif()
string(REPLACE "." " * 100 + " abi ${release})
math(EXPR abi "${abi}")
target_compile_definitions(pm_data PRIVATE
  PM_ARROW_RELEASE="${release}" PM_ARROW_LIBRARY="libarrow.so.${abi}")

add_library(paddle_mini_parquet MODULE parquet_stream.cc)
target_include_directories(paddle_mini_parquet SYSTEM PRIVATE ${headers})
target_link_libraries(paddle_mini_parquet PRIVATE pm_flags ${parquet} ${arrow})
set_target_properties(paddle_mini_parquet PROPERTIES CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/api)
# Tests and the fuzzer have the folders linked in, and so look beside themselves.
add_custom_command(TARGET paddle_mini_parquet POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../api/libpaddle_mini_parquet.so
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/libpaddle_mini_parquet.so)
add_dependencies(pm_data paddle_mini_parquet)

install(TARGETS paddle_mini_parquet LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
if(NOT wheel)
  return()
endif()
if(PM_VENDOR_LIBRARIES) # auditwheel copies Arrow from where it is.
  return()
elseif(SKBUILD) # The user's own pyarrow lies beside our package.
  set(arrow_folder ../../pyarrow)
else() # A prefix gets a copy, so that it can be moved or packed.
  set(arrow_folder paddle_mini)
  file(GLOB notices ${wheel}-*.dist-info/licenses/*.txt)
  install(FILES ${arrow} ${parquet} ${notices} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${arrow_folder})
endif()
set_target_properties(paddle_mini_parquet PROPERTIES INSTALL_RPATH "$ORIGIN/${arrow_folder}"
  INSTALL_RPATH_USE_LINK_PATH OFF)
