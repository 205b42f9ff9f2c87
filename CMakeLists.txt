cmake_minimum_required(VERSION 4.4)

file(STRINGS include/tercel/status.h version REGEX "define TC_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tercel VERSION ${version} LANGUAGES C
  DESCRIPTION "SURF, HOG, moments, area resize and norms on CUDA, OpenCL and the CPU")

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "tercel needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but "
    "${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}. "
    "Name another compiler in CC, and use a new build folder.")
endif()

option(TERCEL_SURF "Build SURF, which is patented in some countries" ON)
option(TERCEL_CUDA "Build the CUDA kernels, if nvcc is found" ON)
option(TERCEL_TOOL "Build the tercel command, which needs libvips" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_PYTHON "Build the Python package" OFF)
option(TERCEL_TESTS "Build the C tests, examples and benchmarks" OFF)
option(TERCEL_FUZZ "Build the libFuzzer targets, which need clang" OFF)
set(TERCEL_CUDA_ARCHITECTURES "75-virtual;80-real;90" CACHE STRING
  "Compute capabilities: N-real is machine code, N-virtual is PTX, and N is both")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla)

include(GNUInstallDirs)
include(cmake/InstructionSets.cmake)
include(cmake/Kernels.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
if(TERCEL_TOOL)
  add_subdirectory(cli)
endif()
if(TERCEL_PYTHON)
  add_subdirectory(python)
endif()
if(TERCEL_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(bench)
endif()
if(TERCEL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
