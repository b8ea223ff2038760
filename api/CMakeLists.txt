pm_add_folder(pm_api pm_trainer ${CMAKE_DL_LIBS})

# Every folder in one shared library, so that a host, its plugins and the program share one set of
# registries, and need no special flags to keep the built-in layers.
file(CONFIGURE OUTPUT empty.cc CONTENT "") # CMake wants a source.
add_library(pm_library SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
pm_link_whole(pm_library pm_serve pm_api pm_trainer pm_model pm_data pm_layers pm_core pm_math pm_proto)
target_link_options(pm_library PRIVATE -Wl,-Bsymbolic-functions)
target_compile_features(pm_library INTERFACE cxx_std_20)
target_include_directories(pm_library INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(pm_library PROPERTIES OUTPUT_NAME paddle_mini EXPORT_NAME paddle_mini
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(paddle_mini::paddle_mini ALIAS pm_library)

# What a plugin is built with. Were its symbols hidden, it would register in registries of its own.
add_library(pm_plugin INTERFACE)
target_link_libraries(pm_plugin INTERFACE pm_library)
target_compile_options(pm_plugin INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=default;-fopenmp-simd;${pm_math_flags}>")
target_include_directories(pm_plugin INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}>"
  $<INSTALL_INTERFACE:${pm_plugin_headers}>)
set_target_properties(pm_plugin PROPERTIES EXPORT_NAME plugin)
add_library(paddle_mini::plugin ALIAS pm_plugin)
