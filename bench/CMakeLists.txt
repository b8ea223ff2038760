add_executable(best_dots_bench best_dots_bench.cc)
target_link_libraries(best_dots_bench PRIVATE pm_math)

add_executable(gemm_bench gemm_bench.cc)
target_link_libraries(gemm_bench PRIVATE pm_math)

add_executable(latency_bench latency.cc)
target_link_libraries(latency_bench PRIVATE pm_library pm_flags)

add_executable(loops_bench loops_bench.cc)
pm_link_library(loops_bench)

add_executable(peak_bench peak_bench.cc)
target_link_libraries(peak_bench PRIVATE pm_math)
