# These install this build and use it from other folders. A program built with the usual flags
# cannot load a sanitised library, and the CUDA build has nothing to add here.
if(PM_CUDA OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

function(pm_add_outside_test name interpreter)
  add_test(NAME ${name} COMMAND ${interpreter} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py ${ARGN})
  set_tests_properties(${name} PROPERTIES RESOURCE_LOCK install_manifest SKIP_RETURN_CODE 77
    ENVIRONMENT "PM_BUILD=${PROJECT_BINARY_DIR};PADDLE_MINI=$<TARGET_FILE:paddle_mini>")
endfunction()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
pm_add_outside_test(install_test Python::Interpreter)
if(PM_PYTHON)
  foreach(name python_test frames_test entrances_test metrics_test encoders_test
      evaluation_test report_test sklearn_test clients_test onnx_test)
    pm_add_outside_test(${name} Python::Interpreter)
  endforeach()
  pm_add_outside_test(manual_test Python::Interpreter Examples Pages Conventions)
  add_executable(onnx_cases onnx_cases.cc)
  target_compile_options(onnx_cases PRIVATE -O0)
  pm_link_library(onnx_cases)
endif()
