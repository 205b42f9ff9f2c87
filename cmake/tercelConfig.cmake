# Provides tercel::tercel, the shared library, and tercel::tercel_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tercelTargets.cmake)
