# ThreadSanitizer cannot follow fibers, and the library is what it should watch.
if(REAMS_SANITIZE STREQUAL thread)
  add_compile_options(-fno-sanitize=thread)
endif()

# The stand-ins, under the real libraries' names, in <build>/emulator.
function(stand_in name major)
  add_library(emulated_${name} SHARED ${ARGN})
  set_target_properties(emulated_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${major}
                                                    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
  target_include_directories(emulated_${name} SYSTEM PUBLIC ${REAMS_CUDA_INCLUDE})
  target_compile_options(emulated_${name} PRIVATE -Wno-unused-parameter)
  if(NOT name STREQUAL cuda)
    target_link_libraries(emulated_${name} PRIVATE emulated_cuda ${LAPACK_LIBRARIES})
  endif()
endfunction()

function(major_version header macro result)
  file(STRINGS ${REAMS_CUDA_INCLUDE}/${header} line REGEX "define +${macro} ")
  string(REGEX MATCH " [0-9]+" number "${line}")
  string(STRIP ${number} number)
  set(${result} ${number} PARENT_SCOPE)
endfunction()

major_version(cusolver_common.h CUSOLVER_VER_MAJOR cusolver_major)
major_version(cublas_api.h CUBLAS_VER_MAJOR cublas_major)
stand_in(cuda 1 driver.c export_table.c fibers.c graphs.c)
stand_in(nvrtc ${cuda_major} nvrtc.c)
stand_in(cublas ${cublas_major} cublas.c cublas_factors.c)
stand_in(cusolver ${cusolver_major} cusolver.c cusolver_general.c cusolver_factors.c)
major_version(cusparse.h CUSPARSE_VER_MAJOR cusparse_major)
stand_in(magma 2 magma.c)
stand_in(cusparse ${cusparse_major} cusparse.c)

# Compiling takes about as long as running. Builds with sanitizers use clang, which is quick only at -O0.
if(REAMS_SANITIZE MATCHES address)
  list(JOIN sanitize " " kernel_flags)
elseif(NOT REAMS_SANITIZE)
  set(kernel_flags -Og)
endif()
target_compile_definitions(
  emulated_nvrtc
  PRIVATE CUDA_MAJOR=${cuda_major}
          KERNEL_COMPILER="${CMAKE_C_COMPILER} ${kernel_flags} -pipe -shared -fPIC -I${CMAKE_CURRENT_SOURCE_DIR}"
          KERNEL_LIBRARIES="$<TARGET_FILE:emulated_cuda> -lm")

# The library's cache key does not cover the emulator's own headers, so a change to them empties its cache.
file(GLOB replaced_headers fibers.h kernels/*.h)
add_custom_command(
  OUTPUT cache_emptied
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/emulator/cache
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/emulator/cache
  COMMAND ${CMAKE_COMMAND} -E touch cache_emptied
  DEPENDS ${replaced_headers} emulated_nvrtc)
add_custom_target(emulator_cache ALL DEPENDS cache_emptied)
