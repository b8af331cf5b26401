# find_package(reams) gives the targets reams::reams (shared) and reams::reams_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/reams-targets.cmake)
