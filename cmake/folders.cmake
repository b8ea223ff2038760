# Paths under the checkout are cached as relative ones, so that presets and clones share objects.
find_program(PM_CCACHE ccache)
if(PM_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${PM_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# What every file is compiled with. The two math flags let loops vectorise; they change no result.
add_library(pm_flags INTERFACE)
set(pm_math_flags -fno-math-errno -fno-trapping-math)
set(pm_host_flags -Wall -Wextra -Wno-missing-field-initializers -fopenmp-simd ${pm_math_flags})
list(JOIN pm_host_flags "," pm_joined_flags)
target_compile_options(pm_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${pm_host_flags}>"
  # GCC otherwise spends a tenth of its time collecting its own garbage.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${pm_joined_flags};-Werror=all-warnings>")
target_include_directories(pm_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(pm_flags INTERFACE $<$<BOOL:${PM_CUDA}>:PM_CUDA_BUILD>)
# Otherwise the layout of simdjson's parser depends on whether a file is optimised.
target_compile_definitions(pm_flags INTERFACE SIMDJSON_DEVELOPMENT_CHECKS=0)

# The current folder as the library `name`, which may use the libraries listed after it. EXCLUDE
# takes a pattern of paths to leave out.
function(pm_add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCLUDE "")
  pm_folder_sources(sources ${arg_EXCLUDE})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC pm_flags ${arg_UNPARSED_ARGUMENTS})
endfunction()

# Links folders whole. Nothing refers to a file that only registers something, so the linker would
# drop it; and taking every file proves that the folder needs no more than it says.
function(pm_link_whole target)
  foreach(folder IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE
      "-Wl,--whole-archive,$<TARGET_FILE:${folder}>,--no-whole-archive")
  endforeach()
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

# For what uses the folders' own headers, and takes their code from the shared library.
function(pm_link_library target)
  target_link_libraries(${target} PRIVATE pm_library pm_flags protobuf::libprotobuf)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endfunction()
