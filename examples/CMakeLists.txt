# Each example is one file that uses only the public headers.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE reams m)
endforeach()
add_subdirectory(mpi)
