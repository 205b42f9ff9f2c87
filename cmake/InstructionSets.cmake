# These flags mirror the checks in src/cpu/isa.c.
set(TERCEL_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND TERCEL_ISAS avx2 avx512)
  set(TERCEL_ISA_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(TERCEL_ISA_FLAGS_avx512 ${TERCEL_ISA_FLAGS_avx2}
    -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vnni -mprfchw)
endif()

set(TERCEL_ONLY_ISA "" CACHE STRING "For quick test builds: the one instruction set to compile")
mark_as_advanced(TERCEL_ONLY_ISA)
if(TERCEL_ONLY_ISA)
  set(TERCEL_ISAS ${TERCEL_ONLY_ISA})
endif()
list(LENGTH TERCEL_ISAS isa_count)
if(isa_count EQUAL 1)
  add_compile_definitions(TC_ONLY_ISA=_${TERCEL_ISAS})
endif()

# tercel_add_sources(<file>... [PER_ISA <file>... [VARIANTS <name>...] [HAND_UNROLLED]])
#
# Adds C files to the library. Those under PER_ISA are compiled once for each instruction set,
# and with VARIANTS once for each of those too, through a generated file that defines
# TC_VARIANT_<name>. HAND_UNROLLED ones gain nothing from GCC's -O3, which compiles more slowly.
function(tercel_add_sources)
  cmake_parse_arguments(PARSE_ARGN arg HAND_UNROLLED "" "PER_ISA;VARIANTS")
  target_sources(tercel_objects PRIVATE ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_VARIANTS)
    set(arg_VARIANTS plain)
  endif()
  foreach(file IN LISTS arg_PER_ISA)
    cmake_path(GET file STEM stem)
    file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    foreach(variant IN LISTS arg_VARIANTS)
      set(instance ${CMAKE_CURRENT_BINARY_DIR}/${stem}_${variant}.c)
      file(CONFIGURE OUTPUT ${instance} CONTENT "#define TC_VARIANT_${variant} 1
#include \"${source}\" // NOLINT(bugprone-suspicious-include)\n")
      # Clang refuses a precompiled header of another optimisation level.
      if(arg_HAND_UNROLLED AND CMAKE_C_COMPILER_ID STREQUAL GNU)
        set_source_files_properties(${instance} DIRECTORY ${PROJECT_SOURCE_DIR}/src
          PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
      endif()
      foreach(isa IN LISTS TERCEL_ISAS)
        target_sources(tercel_${isa} PRIVATE ${instance})
      endforeach()
    endforeach()
  endforeach()
endfunction()
