# What every file is compiled with. The two math flags let loops vectorise; they change no result.
add_library(pm_flags INTERFACE)
set(pm_math_flags -fno-math-errno -fno-trapping-math)
set(pm_host_flags -Wall -Wextra -Wno-missing-field-initializers -fopenmp ${pm_math_flags})
list(JOIN pm_host_flags "," pm_joined_flags)
target_compile_options(pm_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${pm_host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${pm_joined_flags};-Werror=all-warnings>")
target_include_directories(pm_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(pm_flags INTERFACE OpenMP::OpenMP_CXX)
target_compile_definitions(pm_flags INTERFACE $<$<BOOL:${PM_CUDA}>:PM_CUDA_BUILD>)

# Sets `result` to the .cc files under the current folder. Those with a kernel in them are compiled
# as CUDA when that is on, so adding a file needs no edit here.
function(pm_folder_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/math/cuda/")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} kernel REGEX "PM_HOST_DEVICE|ForEach(Row|Element)|PointwiseCost<" LIMIT_COUNT 1)
    if(PM_CUDA AND kernel)
      set_source_files_properties(${source} PROPERTIES LANGUAGE CUDA)
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Parsing these takes longer than compiling most files.
function(pm_precompile target)
  set(headers algorithm cmath filesystem functional map memory optional set span string
    unordered_map vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# The current folder as the library `name`, which may use the libraries listed after it.
function(pm_add_folder name)
  pm_folder_sources(sources)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC pm_flags ${ARGN})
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
