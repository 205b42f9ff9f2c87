if(TERCEL_CUDA)
  find_program(TERCEL_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
    PATH_SUFFIXES bin)
endif()
if(TERCEL_CUDA AND TERCEL_NVCC)
  set(TERCEL_BUILDS_CUDA TRUE)
  message(STATUS "CUDA kernels: ${TERCEL_NVCC}, for ${TERCEL_CUDA_ARCHITECTURES}")
else()
  set(TERCEL_BUILDS_CUDA FALSE)
  message(STATUS "CUDA kernels: not built; NVIDIA cards will run through OpenCL")
endif()

# nvcc 13.0 does not know GCC 16, but only preprocesses with it here: a fatbin has no host code.
# It cannot parse that compiler's headers unless the standard is named.
set(TERCEL_NVCC_FLAGS -x cu -std=c++17 -allow-unsupported-compiler
  -fatbin --fmad=false -Xfatbin=-compress-all
  --diag-suppress=177) # a variant leaves some of its file's functions unused
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  list(APPEND TERCEL_NVCC_FLAGS --Ofast-compile=max)
endif()
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND TERCEL_NVCC_FLAGS --Werror=all-warnings)
endif()
foreach(architecture IN LISTS TERCEL_CUDA_ARCHITECTURES)
  string(REGEX MATCH "^[0-9]+" n ${architecture})
  if(NOT architecture MATCHES "-virtual$")
    list(APPEND TERCEL_NVCC_FLAGS -gencode=arch=compute_${n},code=sm_${n})
  endif()
  if(NOT architecture MATCHES "-real$")
    list(APPEND TERCEL_NVCC_FLAGS -gencode=arch=compute_${n},code=compute_${n})
  endif()
endforeach()

# tercel_add_kernels(<name> <file> [VARIANTS <variant>...] [TARGET <other than the library>])
#
# Embeds a kernel file as tc_<name>_program (src/gpu/program.h): its text for OpenCL, and each
# variant compiled for CUDA.
function(tercel_add_kernels name file)
  cmake_parse_arguments(PARSE_ARGN arg "" TARGET VARIANTS)
  if(NOT arg_TARGET)
    set(arg_TARGET tercel_objects)
  endif()
  if(NOT arg_VARIANTS)
    set(arg_VARIANTS plain)
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(expand ${PROJECT_SOURCE_DIR}/cmake/ExpandIncludes.cmake)
  add_custom_command(OUTPUT ${stem}.cl
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src
      -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${file} -DOUTPUT=${stem}.cl -P ${expand}
    DEPENDS ${file} ${expand} DEPFILE ${stem}.cl.d VERBATIM)

  set(embedded ${stem}.cl)
  set(images "")
  set(variants "")
  foreach(variant IN LISTS arg_VARIANTS)
    set(symbol nullptr)
    if(TERCEL_BUILDS_CUDA)
      set(image ${stem}.${variant}.fatbin)
      string(REPLACE "." ";" macros ${variant})
      list(TRANSFORM macros PREPEND -DTC_VARIANT_)
      add_custom_command(OUTPUT ${image}
        COMMAND ${TERCEL_NVCC} ${TERCEL_NVCC_FLAGS} ${macros} ${stem}.cl -o ${image}
        DEPENDS ${stem}.cl VERBATIM)
      string(MAKE_C_IDENTIFIER ${variant}_image symbol)
      list(APPEND embedded ${image})
      string(APPEND images
        "alignas(16) static const unsigned char ${symbol}[] = {\n#embed \"${image}\"\n};\n")
    endif()
    string(APPEND variants "    {\"${variant}\", ${symbol}},\n")
  endforeach()

  configure_file(${PROJECT_SOURCE_DIR}/cmake/program.c.in ${stem}_program.c @ONLY)
  add_custom_target(tercel_${name}_kernels DEPENDS ${embedded})
  add_dependencies(${arg_TARGET} tercel_${name}_kernels)
  target_sources(${arg_TARGET} PRIVATE ${stem}_program.c)
  set_source_files_properties(${stem}_program.c TARGET_DIRECTORY ${arg_TARGET}
    PROPERTIES OBJECT_DEPENDS "${embedded}")
endfunction()
