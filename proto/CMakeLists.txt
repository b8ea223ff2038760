file(GLOB schemas CONFIGURE_DEPENDS *.proto)
list(TRANSFORM schemas REPLACE "^.*/(.*)\\.proto$" "${PROJECT_BINARY_DIR}/proto/\\1.pb.cc"
  OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
add_custom_command(OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR} ${schemas}
  DEPENDS ${schemas})

add_library(pm_proto STATIC ${sources})
target_compile_options(pm_proto PRIVATE $<$<CONFIG:Release>:-O1>) # No job spends its time here.
target_include_directories(pm_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(pm_proto PUBLIC protobuf::libprotobuf)
