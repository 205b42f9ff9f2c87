# These flags mirror the checks in src/cpu/isa.c.
set(TERCEL_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND TERCEL_ISAS avx2 avx512)
  set(TERCEL_ISA_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(TERCEL_ISA_FLAGS_avx512 ${TERCEL_ISA_FLAGS_avx2}
    -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vnni)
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

# Compiles `source` through a generated file that first defines the given NAME=VALUE macros.
function(tercel_add_instance source name macros flags)
  list(TRANSFORM macros REPLACE "(.*)=(.*)" "#define \\1 \\2\n")
  list(JOIN macros "" text)
  set(instance ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  file(CONFIGURE OUTPUT ${instance} CONTENT
    "${text}#include \"${source}\" // NOLINT(bugprone-suspicious-include)\n")
  set_source_files_properties(${instance} TARGET_DIRECTORY tercel_objects
    PROPERTIES COMPILE_OPTIONS "${flags}")
  target_sources(tercel_objects PRIVATE ${instance})
endfunction()

# tercel_add_sources(<file>... [PER_ISA <file>... [VARIANTS <name>...]])
#
# Adds C files to the library. Those under PER_ISA are compiled once for each instruction set,
# and with VARIANTS once for each of those too, with TC_VARIANT_<name> defined.
function(tercel_add_sources)
  cmake_parse_arguments(PARSE_ARGN arg "" "" "PER_ISA;VARIANTS")
  target_sources(tercel_objects PRIVATE ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_VARIANTS)
    set(arg_VARIANTS plain)
  endif()
  foreach(file IN LISTS arg_PER_ISA)
    cmake_path(GET file STEM stem)
    file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    foreach(isa IN LISTS TERCEL_ISAS)
      foreach(variant IN LISTS arg_VARIANTS)
        tercel_add_instance(${source} ${stem}_${variant}_${isa}
          "TC_ISA_SUFFIX=_${isa};TC_VARIANT_${variant}=1" "${TERCEL_ISA_FLAGS_${isa}}")
      endforeach()
    endforeach()
  endforeach()
endfunction()
