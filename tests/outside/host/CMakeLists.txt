# A service that has a layer of its own. It takes paddle_mini from PM_URL, or else installed.
cmake_minimum_required(VERSION 3.22)
project(host LANGUAGES CXX)

if(PM_URL)
  include(FetchContent)
  FetchContent_Declare(paddle_mini GIT_REPOSITORY ${PM_URL} GIT_TAG ${PM_TAG})
  FetchContent_MakeAvailable(paddle_mini)
else()
  find_package(paddle_mini 0.1 REQUIRED)
endif()

add_executable(host host.cc focal_loss.cc)
target_link_libraries(host PRIVATE paddle_mini::plugin)
