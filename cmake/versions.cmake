# Stops at a compiler or library that is missing or too old, before the build fails obscurely on it.

string(CONCAT pm_version_advice
  "Debian 12 and 13 have all that paddle_mini needs, and Ubuntu 24.04 and later are expected to. "
  "Ubuntu 22.04 is too old. On any Linux, conda-forge has it all without root:\n"
  "  micromamba create -f environment.yml\n"
  "docs/install.md has the steps. Start from an empty build folder, since CMake remembers what "
  "it found.")

# pm_check_version(NAME FOUND [NEEDS oldest that can work] [TRIED oldest built with] [HINT text])
function(pm_check_version name found)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NEEDS;TRIED;HINT" "")
  if(found STREQUAL "")
    message(STATUS "The version of ${name} could not be read, so it is not checked.")
  elseif(arg_NEEDS AND found VERSION_LESS arg_NEEDS)
    string(STRIP "Found ${name} ${found}, but needs ${arg_NEEDS} or later. ${arg_HINT}" problem)
    set_property(GLOBAL APPEND PROPERTY pm_version_problems "${problem}")
  elseif(arg_TRIED AND found VERSION_LESS arg_TRIED)
    message(WARNING "Found ${name} ${found}, but none before ${arg_TRIED} has been tried.")
  endif()
endfunction()

function(pm_report_missing name debian_package)
  set_property(GLOBAL APPEND PROPERTY pm_version_problems
    "Found no ${name}. On Debian and Ubuntu, install ${debian_package}.")
endfunction()

# Lists every problem so far in one message, so that they can be mended together.
function(pm_stop_at_version_problems)
  get_property(problems GLOBAL PROPERTY pm_version_problems)
  if(problems)
    list(JOIN problems "\n" problems)
    message(FATAL_ERROR "${problems}\n${pm_version_advice}")
  endif()
endfunction()

# Sets `result` to MAJOR.MINOR from the macros PREFIX_MAJOR and PREFIX_MINOR, in whichever of the
# headers after `prefix` defines them, or to "" if none does.
function(pm_version_in_headers result prefix)
  set(${result} "" PARENT_SCOPE)
  foreach(header IN LISTS ARGN)
    if(EXISTS ${header})
      file(STRINGS ${header} lines REGEX "^# *define +${prefix}_M(AJ|IN)OR +[0-9]")
      if(lines MATCHES "_MAJOR +([0-9]+).*_MINOR +([0-9]+)")
        set(${result} ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PARENT_SCOPE)
      endif()
    endif()
  endforeach()
endfunction()

function(pm_check_compiler)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    pm_check_version(GCC ${CMAKE_CXX_COMPILER_VERSION} NEEDS 12
      HINT "If a later one is installed, choose it as in CXX=g++-12.")
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    pm_check_version(Clang ${CMAKE_CXX_COMPILER_VERSION} TRIED 14)
  endif()
endfunction()

function(pm_check_libraries)
  if(hwy_INCLUDE_DIR) # The launchers use the ChosenTarget of version 1.
    pm_version_in_headers(found HWY ${hwy_INCLUDE_DIR}/hwy/highway.h ${hwy_INCLUDE_DIR}/hwy/base.h)
    pm_check_version(Highway "${found}" NEEDS 1.0)
  endif()
  if(dnnl_INCLUDE_DIR)
    pm_version_in_headers(found DNNL_VERSION
      ${dnnl_INCLUDE_DIR}/dnnl_version.h ${dnnl_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h)
    pm_check_version(oneDNN "${found}" TRIED 2.6)
  endif()
  if(xxhash_INCLUDE_DIR) # XXH3, which model files depend on, gave other values before 0.8.
    pm_version_in_headers(found XXH_VERSION ${xxhash_INCLUDE_DIR}/xxhash.h)
    pm_check_version(xxHash "${found}" NEEDS 0.8)
  endif()
  if(Protobuf_FOUND)
    pm_check_version(protobuf "${Protobuf_VERSION}" TRIED 3.21)
  endif()
endfunction()
