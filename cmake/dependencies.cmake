include(${CMAKE_CURRENT_LIST_DIR}/versions.cmake)
pm_check_compiler()

# From version 22 only protobuf's own package knows what it has to be linked with. Debian has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf)
endif()
if(NOT Protobuf_FOUND OR NOT TARGET protobuf::protoc)
  pm_report_missing(protobuf "libprotobuf-dev and protobuf-compiler")
endif()
find_package(ZLIB)
if(NOT ZLIB_FOUND)
  pm_report_missing(zlib zlib1g-dev)
endif()

# Not every distribution ships a working CMake package for these, so look for the files.
function(pm_find_library name header debian_package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    pm_report_missing(lib${name} ${debian_package})
  endif()
  add_library(pm::${name} UNKNOWN IMPORTED)
  set_target_properties(pm::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

pm_find_library(archive archive.h libarchive-dev)
pm_find_library(dnnl dnnl.h libdnnl-dev)
pm_find_library(gflags gflags/gflags.h libgflags-dev)
pm_find_library(glog glog/logging.h libgoogle-glog-dev)
pm_find_library(hwy hwy/highway.h libhwy-dev)
pm_find_library(simdjson simdjson.h libsimdjson-dev)
pm_find_library(utf8proc utf8proc.h libutf8proc-dev)
pm_find_library(xxhash xxhash.h libxxhash-dev)
if(PM_TESTS)
  find_package(GTest)
  find_package(Python3 COMPONENTS Interpreter)
  if(NOT GTest_FOUND OR NOT Python3_FOUND)
    pm_report_missing("GoogleTest or no Python, which only the tests need"
      "libgtest-dev and python3, or give -DPM_TESTS=OFF")
  endif()
endif()
pm_check_libraries()
pm_stop_at_version_problems()

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

if(EXISTS ${glog_INCLUDE_DIR}/glog/flags.h) # From version 0.7.
  target_compile_definitions(pm::glog INTERFACE GLOG_USE_GLOG_EXPORT)
endif()

if(PM_CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(pm_default_gpus ON)
    set(CMAKE_CUDA_ARCHITECTURES OFF)
  endif()
  enable_language(CUDA)
  pm_check_version(nvcc ${CMAKE_CUDA_COMPILER_VERSION} NEEDS 12.0 TRIED 13.0
    HINT "Earlier ones have no C++20. Put a later CUDA Toolkit on PATH, or build for the CPU.")
  pm_stop_at_version_problems()
  if(pm_default_gpus)
    # Machine code for Ampere and Hopper, and PTX that the driver compiles for any other. All three
    # come from one PTX, which CMake's own setting cannot say, and which halves the build.
    string(APPEND CMAKE_CUDA_FLAGS " -arch=compute_75 -code=compute_75,sm_80,sm_90")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know nvcc's flag for that.
    string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")
  endif()
  find_package(CUDAToolkit REQUIRED)
endif()
