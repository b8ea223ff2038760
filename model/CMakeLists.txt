pm_add_folder(pm_model pm_data pm::archive pm::xxhash)

# Only `export --format=onnx` needs ONNX's schema, so everything else builds without it.
file(GLOB pip_folders ${CMAKE_PREFIX_PATH}/lib/python3*/site-packages)
find_file(PM_ONNX_SCHEMA onnx/onnx.proto HINTS ${pip_folders} DOC "ONNX's onnx.proto")
if(NOT PM_ONNX_SCHEMA)
  message(STATUS "Found no onnx.proto, so ONNX cannot be written. On Debian, install libonnx-dev.")
  return()
endif()
cmake_path(GET PM_ONNX_SCHEMA PARENT_PATH schema_folder)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx_schema)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/onnx.pb.cc ${generated}/onnx.pb.h
  COMMAND protobuf::protoc -I ${schema_folder} --cpp_out ${generated} ${PM_ONNX_SCHEMA}
  DEPENDS ${PM_ONNX_SCHEMA})
# Its symbols are hidden, because a host may have another release of ONNX.
add_library(paddle_mini_onnx_schema STATIC ${generated}/onnx.pb.cc)
target_compile_options(paddle_mini_onnx_schema PRIVATE -fvisibility=hidden $<$<CONFIG:Release>:-O1>)
target_link_libraries(paddle_mini_onnx_schema PRIVATE protobuf::libprotobuf)
target_include_directories(paddle_mini_onnx_schema SYSTEM INTERFACE ${generated})
target_compile_definitions(paddle_mini_onnx_schema INTERFACE PM_HAS_ONNX_SCHEMA)
target_link_libraries(pm_model PRIVATE paddle_mini_onnx_schema)
