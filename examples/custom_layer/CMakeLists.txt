cmake_minimum_required(VERSION 3.22)
project(focal_loss LANGUAGES CXX)

find_package(paddle_mini 0.1 REQUIRED)

add_library(focal_loss MODULE focal_loss.cc)
target_link_libraries(focal_loss PRIVATE paddle_mini::plugin)

add_library(gain MODULE gain.cc)
target_link_libraries(gain PRIVATE paddle_mini::plugin)

add_library(formulas MODULE formulas.cc)
target_link_libraries(formulas PRIVATE paddle_mini::plugin)
