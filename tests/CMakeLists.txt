find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# Each folder has to link with only the folders that it may use.
foreach(folder math core layers data model trainer api serve)
  add_executable(links_${folder} support/empty_main.cc)
  pm_link_whole(links_${folder} pm_${folder})
endforeach()

# Tests are quick to run and slow to compile, so they are not optimised.
function(pm_compile_as_test name)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_compile_definitions(${name} PRIVATE PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE pm_flags GTest::gtest_main)
endfunction()

function(pm_add_gtest name)
  add_executable(${name} ${ARGN})
  pm_compile_as_test(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

# These are compiled once. A CUDA build links them a second time, in ptx/.
pm_folder_sources(sources "empty_main|no_stand_in|^tests/(outside|fuzz/driver|races|ptx)/")
add_library(test_objects OBJECT ${sources})
pm_compile_as_test(test_objects)
target_link_libraries(test_objects PRIVATE pm_serve pm_api pm_trainer pm_model pm_data pm_layers)

pm_add_gtest(unit_tests $<TARGET_OBJECTS:test_objects> support/no_stand_in.cc)
pm_link_whole(unit_tests pm_serve pm_api pm_trainer pm_model pm_data pm_layers)

if(PM_CUDA)
  # It holds the executor and a real GPU to the same expectations.
  target_sources(test_objects PRIVATE ptx/instructions_test.cu)
  add_subdirectory(ptx)
endif()

if(PM_FUZZ)
  # Instrumented kernels take minutes to optimise, and the inputs are too small to repay it.
  foreach(folder proto math layers model trainer)
    target_compile_options(pm_${folder} PRIVATE -O0)
  endforeach()
  add_executable(fuzz fuzz/driver/main.cc fuzz/driver/field_mutator.cc fuzz/jobs.cc fuzz/targets.cc)
  target_sources(fuzz PRIVATE fuzz/requests.cc fuzz/table_jobs.cc)
  target_compile_definitions(fuzz PRIVATE PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  pm_link_whole(fuzz pm_serve pm_trainer pm_model pm_data pm_layers)
endif()

if(PM_TSAN)
  target_compile_definitions(pm_math PRIVATE PM_SHARE_EVERY_LOOP)
  pm_add_gtest(race_tests races/races_test.cc)
  pm_link_whole(race_tests pm_trainer pm_model pm_data pm_layers)
endif()

# These run the program as a user does.
function(pm_add_script name script program)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "PADDLE_MINI=$<TARGET_FILE:${program}>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support;${ARGN}")
endfunction()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS *_test.py)
list(FILTER scripts EXCLUDE REGEX "/tests/(outside|ptx)/")
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  # Loading cuBLAS takes far longer than most of these runs, and none on the CPU calls it. So they
  # use the same object code as linked in ptx/. The command line's own tests keep the real program,
  # as does the test of ranks, whose MPI module needs the shared library.
  if(PM_CUDA AND NOT script MATCHES "/tests/cli/[^/]*$|/ranks_test.py$")
    pm_add_script(${name} ${script} paddle_mini_ptx)
  else()
    pm_add_script(${name} ${script} paddle_mini)
  endif()
  if(name STREQUAL ranks_test)
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
  if(PM_CUDA AND name MATCHES "^(costs|dense|evaluators|history|image|jobs|labels|mixed|recommender|sequences|small_layers)_test$")
    pm_add_script(${name}_on_gpu ${script} paddle_mini PM_TEST_ON_GPU=1)
    if(NOT name STREQUAL jobs_test) # It trains every config in full, which takes a minute as PTX.
      pm_add_script(${name}_on_ptx ${script} paddle_mini_ptx PM_TEST_ON_GPU=1)
    endif()
  endif()
endforeach()
if(PM_CUDA)
  pm_add_script(gpu_counts_test ${CMAKE_CURRENT_SOURCE_DIR}/ptx/gpu_counts_test.py paddle_mini_ptx)
endif()
