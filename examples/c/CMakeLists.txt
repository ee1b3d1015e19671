# The examples through the CMake package: cmake -B build -DCMAKE_PREFIX_PATH=<where it is installed>

cmake_minimum_required(VERSION 3.22)
project(examples LANGUAGES C)

find_package(tenonrt 0.1 REQUIRED)
foreach(example predict trace)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE tenonrt::tenonrt)
endforeach()
