file(GLOB schemas CONFIGURE_DEPENDS *.proto)
list(TRANSFORM schemas REPLACE "^.*/(.*)\\.proto$" "${PROJECT_BINARY_DIR}/proto/\\1.pb.cc"
  OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
add_custom_command(OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR} ${schemas}
  DEPENDS ${schemas})

set(embedder ${PROJECT_SOURCE_DIR}/cmake/embed_schema.cmake)
add_custom_command(OUTPUT commented_schema.pb.cc
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --include_imports --include_source_info
    --descriptor_set_out=schema.bin ${CMAKE_CURRENT_SOURCE_DIR}/trainer_config.proto
  COMMAND ${CMAKE_COMMAND} -DINPUT=schema.bin -DOUTPUT=commented_schema.pb.cc -P ${embedder}
  DEPENDS ${schemas} ${embedder})

add_library(pm_proto STATIC ${sources} commented_schema.pb.cc)
target_compile_options(pm_proto PRIVATE $<$<CONFIG:Release>:-O1>) # No job spends its time here.
target_include_directories(pm_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(pm_proto PUBLIC protobuf::libprotobuf)
