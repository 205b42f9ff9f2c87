cmake_minimum_required(VERSION 3.24)

file(STRINGS include/tercel/status.h version REGEX "define TC_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tercel VERSION ${version} LANGUAGES C
  DESCRIPTION "SURF, HOG, moments, area resize and norms on CUDA, OpenCL and the CPU")

option(TERCEL_SURF "Build SURF, which is patented in some countries" ON)
option(TERCEL_CUDA "Build the CUDA kernels, if nvcc is found" ON)
option(TERCEL_TOOL "Build the tercel command, which needs libvips" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_PYTHON "Build the Python package" OFF)
option(TERCEL_TESTS "Build the C tests, examples and benchmarks" OFF)
set(TERCEL_CUDA_ARCHITECTURES "75-virtual;80-real;90" CACHE STRING
  "Compute capabilities: N-real is machine code, N-virtual is PTX, and N is both")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)

include(GNUInstallDirs)
include(cmake/InstructionSets.cmake)
include(cmake/Kernels.cmake)

add_subdirectory(src)
if(TERCEL_TOOL)
  add_subdirectory(cli)
endif()
if(TERCEL_PYTHON)
  add_subdirectory(python)
endif()
if(TERCEL_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
