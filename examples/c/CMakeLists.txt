# The example through the CMake package: cmake -B build -DCMAKE_PREFIX_PATH=<where it is installed>

cmake_minimum_required(VERSION 3.22)
project(predict LANGUAGES C)

find_package(tenonrt 0.1 REQUIRED)
add_executable(predict predict.c)
target_link_libraries(predict PRIVATE tenonrt::tenonrt)
