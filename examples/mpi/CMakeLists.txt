# Only the example links MPI; the library never does.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(split_rows split_rows.c)
  target_link_libraries(split_rows PRIVATE reams MPI::MPI_C m)
endif()
