find_package(PkgConfig REQUIRED)
pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET vips>=8.12)

add_executable(tercel_tool
  batch.c canvas.c convert.c errors.c formats.c frames.c load.c main.c npy.c options.c outputs.c
  picture.c report.c save.c
  commands/detect.c commands/devices.c commands/hog.c commands/moments.c commands/resize.c
  commands/stats.c)
if(TERCEL_SURF)
  target_sources(tercel_tool PRIVATE commands/register.c commands/surf.c commands/surf_options.c)
endif()
target_include_directories(tercel_tool PRIVATE .)
target_link_libraries(tercel_tool PRIVATE tercel_static PkgConfig::VIPS m)
set_target_properties(tercel_tool PROPERTIES
  OUTPUT_NAME tercel
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tercel_tool)
