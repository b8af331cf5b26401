# ThreadSanitizer cannot follow fibers, and the library is what it should watch.
if(REAMS_SANITIZE STREQUAL thread)
  add_compile_options(-fno-sanitize=thread)
endif()

# The stand-ins, under the real libraries' names: CUDA 13's in <build>/emulator, and CUDA 12's in cuda12 there.
function(stand_in name version)
  set(target emulated_${name})
  set(folder ${PROJECT_BINARY_DIR}/emulator)
  if(cuda_major EQUAL 12)
    set(target emulated_${name}12)
    set(folder ${folder}/cuda12)
  endif()
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                             LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE CUDA_MAJOR=${cuda_major})
  target_compile_options(${target} PRIVATE -Wno-unused-parameter)
  if(NOT name STREQUAL cuda)
    target_link_libraries(${target} PRIVATE emulated_cuda ${LAPACK_LIBRARIES})
  endif()
endfunction()

set(cuda_major 13)
stand_in(cuda 1 driver.c fibers.c graphs.c)
stand_in(nvrtc 13 nvrtc.c)
stand_in(nvrtc-builtins 13.0 builtins.c)
stand_in(cublas 13 cublas.c cublas_factors.c)
stand_in(cusolver 12 cusolver.c cusolver_general.c cusolver_factors.c)
stand_in(cusparse 12 cusparse.c)
stand_in(magma 2 magma.c)

set(cuda_major 12)
stand_in(nvrtc 12 nvrtc.c)
stand_in(nvrtc-builtins 12.6 builtins.c)
stand_in(cublas 12 cublas.c cublas_factors.c)
stand_in(cusolver 11 cusolver.c cusolver_general.c cusolver_factors.c)
foreach(routine XsyevBatched XsyevBatched_bufferSize Xgeev Xgeev_bufferSize)
  target_compile_definitions(emulated_cusolver12 PRIVATE cusolverDn${routine}=absent_${routine})
endforeach()

# Compiling takes about as long as running. Builds with sanitizers use clang, which is quick only at -O0.
if(REAMS_SANITIZE MATCHES address)
  list(JOIN sanitize " " kernel_flags)
elseif(NOT REAMS_SANITIZE)
  set(kernel_flags -Og)
endif()
set_property(
  SOURCE nvrtc.c
  PROPERTY COMPILE_DEFINITIONS
           KERNEL_LAUNCHER="${CMAKE_C_COMPILER_LAUNCHER}"
           KERNEL_COMPILER="${CMAKE_C_COMPILER} ${kernel_flags} -pipe -fPIC -I${CMAKE_CURRENT_SOURCE_DIR}"
           KERNEL_LIBRARIES="$<TARGET_FILE:emulated_cuda> -lm")

# The library's cache key does not cover the emulator's own headers, so a change to them empties its cache.
file(GLOB replaced_headers fibers.h image.h kernels/*.h kernels/fused/*.h math/warp/*.h)
add_custom_command(
  OUTPUT cache_emptied
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/emulator/cache
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/emulator/cache
  COMMAND ${CMAKE_COMMAND} -E touch cache_emptied
  DEPENDS ${replaced_headers} emulated_nvrtc emulated_nvrtc-builtins)
add_custom_target(emulator_cache ALL DEPENDS cache_emptied)
