# The example through the CMake package: cmake -B build -DCMAKE_PREFIX_PATH=<where it is installed>

cmake_minimum_required(VERSION 3.22)
project(add_head LANGUAGES CXX)

find_package(tenonrt 0.1 REQUIRED)
add_executable(add_head add_head.cpp)
target_compile_features(add_head PRIVATE cxx_std_17)
target_link_libraries(add_head PRIVATE tenonrt::tenonrt)
