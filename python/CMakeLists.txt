find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule NumPy)

# Each file of src/ops is a submodule, so adding an operation edits no list.
file(GLOB parts CONFIGURE_DEPENDS src/ops/*.c)
if(NOT TERCEL_SURF)
  list(FILTER parts EXCLUDE REGEX "/surf\\.c$")
endif()
list(TRANSFORM parts REPLACE "^.*/(.*)\\.c$" " visit(\\1)" OUTPUT_VARIABLE visits)
list(JOIN visits "" visits)
file(CONFIGURE OUTPUT parts.h CONTENT "#define TCPY_FOR_EACH_PART(visit)@visits@\n" @ONLY)

file(GLOB core CONFIGURE_DEPENDS src/*.c)
Python_add_library(tercel_python MODULE USE_SABI 3.11 WITH_SOABI ${core} ${parts})
target_include_directories(tercel_python PRIVATE src ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(tercel_python PRIVATE PY_SSIZE_T_CLEAN)
target_link_libraries(tercel_python PRIVATE tercel_static Python::NumPy)
# A small call passes through many short functions of several files. The flag is spelt out because
# clang-tidy refuses the ones that INTERPROCEDURAL_OPTIMIZATION gives gcc. Vector loads of
# fields that were just stored one by one stall, and nothing here gains from them.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  target_compile_options(tercel_python PRIVATE -flto -fno-tree-vectorize)
  target_link_options(tercel_python PRIVATE -flto=auto)
endif()
# The library's symbols stay private, and its pool's threads outlive any unloading.
target_link_options(tercel_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(tercel_python PROPERTIES OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tercel)
install(TARGETS tercel_python LIBRARY DESTINATION tercel COMPONENT python EXCLUDE_FROM_ALL)

# Links to the Python files make <build>/python an importable copy that is never out of date.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tercel/*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tercel)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
endforeach()
