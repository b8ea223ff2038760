cmake_minimum_required(VERSION 3.22)
project(other_kinds LANGUAGES CXX)

find_package(paddle_mini 0.1 REQUIRED)
find_package(Protobuf REQUIRED) # Callbacks and readers see the config.

add_library(other_kinds MODULE other_kinds.cc)
target_link_libraries(other_kinds PRIVATE paddle_mini::plugin protobuf::libprotobuf)
