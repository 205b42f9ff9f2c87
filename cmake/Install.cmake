# What `cmake --install` puts in place. The package and the pkg-config file use relative paths, so
# they suit any --prefix, and the tree may be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tercel)
install(TARGETS tercel tercel_static EXPORT tercel)
install(DIRECTORY include/tercel TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES src/ops/hog/weights/README.md TYPE DOC RENAME hog-weights.md)
install(EXPORT tercel NAMESPACE tercel:: FILE tercelTargets.cmake DESTINATION ${package_folder})

write_basic_package_version_file(tercelConfigVersion.cmake COMPATIBILITY SemanticVersion)
install(FILES cmake/tercelConfig.cmake ${PROJECT_BINARY_DIR}/tercelConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH include_folder ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(definitions "")
if(NOT TERCEL_SURF)
  set(definitions -DTC_WITHOUT_SURF)
endif()
configure_file(cmake/tercel.pc.in tercel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tercel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
