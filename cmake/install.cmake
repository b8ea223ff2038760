include(CMakePackageConfigHelpers)

# Programs find the library by where they lie, so the prefix can be chosen late, or moved.
file(RELATIVE_PATH pm_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(paddle_mini PROPERTIES INSTALL_RPATH "$ORIGIN/${pm_bin_to_lib}"
  EXPORT_NAME program)
add_executable(paddle_mini::program ALIAS paddle_mini)

# A wheel cannot hold a link, and would take a second copy of the library for it.
if(SKBUILD)
  set(pm_namelink NAMELINK_SKIP)
endif()
install(TARGETS paddle_mini pm_library pm_plugin EXPORT paddle_mini LIBRARY ${pm_namelink})

set(pm_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/paddle_mini)
install(EXPORT paddle_mini NAMESPACE paddle_mini:: FILE paddle_miniConfig.cmake
  DESTINATION ${pm_package_dir})
write_basic_package_version_file(paddle_miniConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/paddle_miniConfigVersion.cmake DESTINATION ${pm_package_dir})

install(DIRECTORY api/include/ TYPE INCLUDE)
install(CODE "set(roots [[${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}]])
  set(destination [[${pm_plugin_headers}]])")
install(SCRIPT cmake/install_plugin_headers.cmake)

# Plugins may include these by the paths that earlier releases installed, one folder up.
set(pm_earlier_paths ${PROJECT_BINARY_DIR}/earlier_paths)
foreach(header data/io/byte_stream data/io/input_file paddle_mini/base/error paddle_mini/base/text
    paddle_mini/config/config paddle_mini/config/source_map paddle_mini/distributed/ranks
    paddle_mini/graph/data_slot paddle_mini/graph/graph paddle_mini/graph/network
    paddle_mini/graph/parameter paddle_mini/runtime/activation paddle_mini/runtime/workspace
    trainer/eval/metrics trainer/optim/update_call)
  string(REGEX REPLACE "/[a-z]+/" "/" earlier ${header})
  file(CONFIGURE OUTPUT ${pm_earlier_paths}/${earlier}.h CONTENT "#include \"${header}.h\"\n")
endforeach()
target_include_directories(pm_plugin INTERFACE $<BUILD_INTERFACE:${pm_earlier_paths}>)
install(DIRECTORY ${pm_earlier_paths}/ DESTINATION ${pm_plugin_headers})

set(pm_share_dir ${CMAKE_INSTALL_DATADIR}/paddle_mini)
install(DIRECTORY configs examples DESTINATION ${pm_share_dir})
install(DIRECTORY proto DESTINATION ${pm_share_dir} FILES_MATCHING PATTERN *.proto)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME paddle-mini)
  set(CPACK_PACKAGE_CONTACT "The paddle_mini developers")
  set(CPACK_PACKAGE_DESCRIPTION "It holds the program, the library, its headers and sample configs.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libprotobuf-dev")
  include(CPack)
endif()
