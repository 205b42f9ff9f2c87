include_directories(. ../include)
# Every back end must round alike, so products are fused only where the source says so.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
# TC_UNROLL is a hint, which Clang may decline.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(NOT TERCEL_SURF)
  add_compile_definitions(TC_WITHOUT_SURF)
endif()

# The shared and the static library are linked from the same objects.
add_library(tercel_objects OBJECT)
set(objects $<TARGET_OBJECTS:tercel_objects>)
foreach(isa IN LISTS TERCEL_ISAS)
  add_library(tercel_${isa} OBJECT)
  list(APPEND objects $<TARGET_OBJECTS:tercel_${isa}>)
  target_compile_definitions(tercel_${isa} PRIVATE TC_ISA_SUFFIX=_${isa})
  if(TERCEL_ISA_FLAGS_${isa})
    target_compile_options(tercel_${isa} PRIVATE ${TERCEL_ISA_FLAGS_${isa}})
    # Parsing it would take a fifth of these files' time.
    target_precompile_headers(tercel_${isa} PRIVATE <immintrin.h>)
  endif()
endforeach()

# Each folder lists its own files, so adding an operation edits nothing outside its folder.
file(GLOB operations CONFIGURE_DEPENDS ops/*/CMakeLists.txt)
list(TRANSFORM operations REPLACE "/CMakeLists.txt$" "")
foreach(folder core cpu gpu runtime ${operations})
  add_subdirectory(${folder})
endforeach()

find_package(Threads REQUIRED)
add_library(tercel SHARED ${objects})
add_library(tercel_static STATIC ${objects})
foreach(library tercel tercel_static)
  add_library(tercel::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
  if(NOT TERCEL_SURF)
    target_compile_definitions(${library} INTERFACE TC_WITHOUT_SURF)
  endif()
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME tercel
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(tercel PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# The pool's threads outlive dlclose(), so their code has to.
target_link_options(tercel PRIVATE LINKER:-z,nodelete)
