# The OpenBLAS that SciPy's developers build, whose prefix keeps it apart from any other. `openblas_files` are
# the library, those that it needs, and their licence.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m; print(*(f.locate() for f in m.files('scipy-openblas32')), sep=';', end='')"
  OUTPUT_VARIABLE openblas_files COMMAND_ERROR_IS_FATAL ANY)
list(FILTER openblas_files INCLUDE REGEX "/(lib[^/]*\\.so[.0-9]*|LICENSE\\.txt)$")
set(LAPACK_LIBRARIES ${openblas_files})
list(FILTER LAPACK_LIBRARIES INCLUDE REGEX "/libscipy_openblas\\.so$")
set(REAMS_BLAS_PREFIX scipy_)
