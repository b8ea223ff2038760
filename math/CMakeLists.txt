pm_add_folder(pm_math pm::dnnl pm::hwy EXCLUDE "^math/(cuda/|no_gpu)")
# No loop of ours runs on OpenMP. It is linked to keep oneDNN, which uses it, to one thread.
target_link_libraries(pm_math PRIVATE OpenMP::OpenMP_CXX)
# Processors without AVX2 take the plain code; SVE's vectors have no size to build a tile from.
target_compile_definitions(pm_math PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

if(PM_CUDA)
  target_sources(pm_math PRIVATE cuda/cuda_device.cc cuda/runtime.cc cuda/staging.cc)
  target_link_libraries(pm_math PUBLIC CUDA::cudart_static CUDA::cublas)
else()
  target_sources(pm_math PRIVATE no_gpu.cc)
endif()
