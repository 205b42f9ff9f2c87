# Each fuzz_<name>.c is a libFuzzer target; `make fuzz` runs them all, from seeds/<name>/ if it exists.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE tercel_static m)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
