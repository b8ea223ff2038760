find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind can use the stable ABI from Python 3.12 on, and otherwise builds for one version.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS inputs.cc module.cc training.cc)
pm_link_library(_core)
target_compile_definitions(_core PRIVATE PM_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

# Only on request, as these go to the top of the prefix.
install(TARGETS _core DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY paddle_mini/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)
