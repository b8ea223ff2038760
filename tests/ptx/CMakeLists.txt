# A stand-in for the CUDA runtime and cuBLAS, which runs the PTX of the real kernels on the CPU.
pm_folder_sources(stand_in_sources "_test|reporters")
add_library(ptx_stand_in OBJECT ${stand_in_sources})
target_link_libraries(ptx_stand_in PUBLIC pm_flags PRIVATE pm::archive)
target_include_directories(ptx_stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# The tests' time is the executor's. It must fuse a multiplication only where the PTX does.
target_compile_options(ptx_stand_in PRIVATE -O2 -ffp-contract=off)
include(CheckCXXSourceRuns)
check_cxx_source_runs([[int main() { return !__builtin_cpu_supports("x86-64-v3"); }]] PM_HAS_AVX2)
if(PM_HAS_AVX2)
  target_compile_options(ptx_stand_in PRIVATE -march=x86-64-v3)
endif()

# Links the library's own object code, with the stand-in where NVIDIA's libraries would be. So a
# call that the stand-in lacks is an undefined reference.
function(pm_link_with_stand_in target)
  set(folders pm_serve pm_api pm_trainer pm_model pm_data pm_layers pm_core pm_math pm_proto)
  foreach(folder IN LISTS folders)
    get_target_property(libraries ${folder} LINK_LIBRARIES)
    list(FILTER libraries EXCLUDE REGEX "^(CUDA::|pm_)")
    target_link_libraries(${target} PRIVATE
      "-Wl,--whole-archive,$<TARGET_FILE:${folder}>,--no-whole-archive")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:${folder}>)
    list(APPEND others ${libraries})
  endforeach()
  target_link_libraries(${target} PRIVATE ptx_stand_in ${others})
  add_dependencies(${target} ${folders})
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None)
endfunction()

# The tests that name a GPU, and the stand-in's own. unit_tests runs the rest.
add_executable(ptx_tests $<TARGET_OBJECTS:test_objects> cuda_device_test.cc executor_test.cu)
pm_compile_as_test(ptx_tests)
pm_link_with_stand_in(ptx_tests)
gtest_discover_tests(ptx_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*/ptx:Ptx*")

# The program, in which --use_gpu runs PTX. bench/gpu_counts.py uses it.
add_executable(paddle_mini_ptx $<TARGET_OBJECTS:paddle_mini> reporters.cc)
pm_link_with_stand_in(paddle_mini_ptx)
target_link_libraries(paddle_mini_ptx PRIVATE pm::gflags)
target_include_directories(paddle_mini_ptx SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
