# A wheel carries the OpenBLAS that SciPy's developers build, whose prefix keeps it apart from any other.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m; print(*(f.locate() for f in m.files('scipy-openblas32')), sep=';', end='')"
  OUTPUT_VARIABLE openblas_files COMMAND_ERROR_IS_FATAL ANY)
set(LAPACK_LIBRARIES ${openblas_files})
list(FILTER LAPACK_LIBRARIES INCLUDE REGEX "/libscipy_openblas\\.so$")
list(FILTER openblas_files INCLUDE REGEX "/(lib[^/]*\\.so[.0-9]*|LICENSE\\.txt)$")
install(FILES ${openblas_files} DESTINATION reams/openblas)
set(REAMS_BLAS_PREFIX scipy_)

# dlopen searches here too, so it finds the CUDA libraries of NVIDIA's pip packages before a toolkit's.
set(CMAKE_INSTALL_RPATH $ORIGIN/openblas $ORIGIN/../nvidia/cu13/lib)
