# The text of the GPU's kernels.

file(GLOB_RECURSE kernel_texts CONFIGURE_DEPENDS src/math/*.h src/kernels/*.h)
list(APPEND kernel_texts ${PROJECT_SOURCE_DIR}/src/core/record.h ${PROJECT_SOURCE_DIR}/src/core/parameters.h)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_texts}" -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=embedded.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernel_texts} cmake/embed.cmake
  VERBATIM)
target_sources(reams_objects PRIVATE ${PROJECT_BINARY_DIR}/embedded.c)
if(SKBUILD)
  set_property(SOURCE src/cuda/libraries/search.c PROPERTY COMPILE_DEFINITIONS IN_WHEEL)
endif()
