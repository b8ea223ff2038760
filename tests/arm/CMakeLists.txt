# Cross-compiles math/ and its tests for aarch64. `./dev test arm` runs them under qemu-user.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(paddle_mini_arm LANGUAGES CXX)

set(PM_ARM_ROOT "" CACHE PATH "Where Debian's arm64 packages are unpacked")
set(libraries ${PM_ARM_ROOT}/usr/lib/aarch64-linux-gnu)
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(CMAKE_CXX_STANDARD 20)
include(${PROJECT_SOURCE_DIR}/cmake/units.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/folders.cmake)

foreach(name dnnl hwy)
  add_library(pm::${name} SHARED IMPORTED)
  set_target_properties(pm::${name} PROPERTIES IMPORTED_LOCATION ${libraries}/lib${name}.so)
endforeach()
target_include_directories(pm_flags SYSTEM INTERFACE
  ${PM_ARM_ROOT}/usr/include ${PM_ARM_ROOT}/usr/include/aarch64-linux-gnu)
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_subdirectory(${PROJECT_SOURCE_DIR}/math math)

# The limits are read from files, so that test has nothing of the processor in it.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests/math/*.cc)
list(REMOVE_ITEM tests tests/math/limits_test.cc)
pm_write_units(units tests ${tests} tests/support/devices.cc tests/support/no_stand_in.cc)
add_executable(math_tests ${units})
target_compile_options(math_tests PRIVATE -O1)
target_link_options(math_tests PRIVATE -Wl,-rpath-link=${libraries})
target_link_libraries(math_tests PRIVATE pm_math ${libraries}/libgtest_main.a ${libraries}/libgtest.a)
