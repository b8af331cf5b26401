find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(reams_python MODULE ${sources})
target_compile_definitions(reams_python PRIVATE Py_LIMITED_API=0x030b0000)
target_link_libraries(reams_python PRIVATE reams_static Python::Module Python::NumPy)
target_link_options(reams_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(reams_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/reams)

if(NOT SKBUILD)
  # Links beside the extension make this folder of the build tree importable.
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} reams/*.py)
  foreach(module ${modules})
    get_filename_component(package ${module} DIRECTORY)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${package})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
endif()
