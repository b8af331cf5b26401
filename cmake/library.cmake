# libreams, shared and static, from one set of objects.

add_library(reams_settings INTERFACE)
target_include_directories(reams_settings INTERFACE include src ${ZLIB_INCLUDE_DIRS})
target_compile_definitions(reams_settings INTERFACE BLAS_PREFIX="${REAMS_BLAS_PREFIX}")
target_compile_options(reams_settings INTERFACE -fopenmp-simd) # its pragmas for vectors, and no run time

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cpu/quick/")
list(FILTER sources EXCLUDE REGEX "/src/cpu/(crews|lanes|elements|libmvec|spectral|fused/instructions|lapack/lapack|lapack/least_squares|sparse/sweeps|sparse/blocks)\\.c$")
list(FILTER sources EXCLUDE REGEX "/src/sparse/cholesky/numbers\\.c$")
add_library(reams_objects OBJECT ${sources})
target_link_libraries(reams_objects PRIVATE reams_settings)
target_compile_options(reams_objects PRIVATE -fno-semantic-interposition -fno-plt)
set(objects $<TARGET_OBJECTS:reams_objects>)

# Compiles a file once for each type in `dtypes`, the last or "first;last", exporting <name>_<dtype>.
function(compile_for_types name source dtypes)
  foreach(dtype RANGE ${dtypes})
    add_library(${name}_${dtype} OBJECT src/cpu/${source})
    target_link_libraries(${name}_${dtype} PRIVATE reams_settings)
    target_compile_definitions(${name}_${dtype} PRIVATE DTYPE=${dtype} PLANNER=${name}_${dtype})
    target_compile_options(${name}_${dtype} PRIVATE -fno-math-errno -ffp-contract=fast ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:${name}_${dtype}>)
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

if(REAMS_SANITIZE) # optimising instrumented kernels would take far longer than the tests do
  set(vectorize -O0)
  set(unroll -O0)
  set(vectorize_only -O0)
else()
  set(vectorize -O3)
  set(unroll $<$<C_COMPILER_ID:GNU>:-fpeel-loops>)
  set(vectorize_only $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic> $<$<C_COMPILER_ID:GNU>:-funswitch-loops>)
endif()
compile_for_types(elements elements.c 5 ${vectorize})
compile_for_types(sweeps sparse/sweeps.c 1 ${unroll})
compile_for_types(crews crews.c 1 ${vectorize_only})
compile_for_types(crews crews.c "2;3" ${vectorize})
compile_for_types(lapack lapack/lapack.c 3 ${vectorize_only})
compile_for_types(lstsq lapack/least_squares.c 3 -Wno-unused-function)
compile_for_types(spectral spectral.c 3 -Wno-unused-function ${vectorize_only})

# The lane kernels and the interpreter, for one kind of vectors.
macro(compile_for_vectors name)
  compile_for_types(${name} lanes.c 3 ${unroll} ${ARGN})
  compile_for_types(packs_${name} fused/instructions.c 1 ${vectorize} -fno-strict-aliasing ${ARGN})
  compile_for_types(panels_${name} ../sparse/cholesky/numbers.c 1 -fno-strict-aliasing ${ARGN})
  compile_for_types(blocks_${name} sparse/blocks.c 1 ${unroll} ${ARGN})
endmacro()

# Those, and the quick kernels that rest on them.
macro(compile_for_wide_vectors name)
  compile_for_vectors(${name} ${ARGN})
  compile_for_types(factors_${name} quick/factors.c 1 -DCAREFUL=${name} ${unroll} ${ARGN})
  compile_for_types(structured_${name} quick/structured.c 1 -Wno-unused-function ${ARGN})
  compile_for_types(sheets_${name} quick/sheets.c 1 -Wno-unused-function ${ARGN})
  compile_for_types(pencils_${name} quick/pencils.c 1 -Wno-unused-function ${unroll} ${ARGN})
  compile_for_types(products_${name} quick/products/products.c 1 -DNAME=products_${name} ${unroll} ${ARGN})
  compile_for_types(expm_${name} quick/exponential.c 1 -DMULTIPLY=products_${name} -Wno-unused-function
                    ${vectorize_only} ${ARGN})
  compile_for_types(sums_${name} quick/reductions.c 1 ${ARGN})
  compile_for_types(sums_${name} quick/reductions.c "4;5" ${ARGN})
  compile_for_types(eig_${name} quick/eig.c "2;3" -Wno-unused-function ${ARGN})
endmacro()

compile_for_vectors(baseline -DLANE_BYTES=16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Each of these habits of gcc's makes a small call a tenth slower: `rep stos` to clear a struct, and memcpy for a
  # loop over a few axes.
  target_compile_options(
    reams_objects PRIVATE "$<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall;-fno-tree-loop-distribute-patterns>")
  compile_for_types(libmvec libmvec.c 1 -mavx2)
  compile_for_wide_vectors(avx2 -DLANE_BYTES=32 -mavx2 -mfma)
  compile_for_wide_vectors(avx512 -DLANE_BYTES=64 -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

include(cmake/cuda.cmake)

# One object whose only global symbols are the public ones, so that a static link cannot clash with its host.
get_directory_property(object_targets BUILDSYSTEM_TARGETS)
add_custom_command(
  OUTPUT reams.o
  COMMAND ${CMAKE_LINKER} -r -o reams.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden reams.o
  DEPENDS ${objects} ${object_targets}
  COMMAND_EXPAND_LISTS VERBATIM)

set(system_libraries ${LAPACK_LIBRARIES} ${ZLIB_LIBRARIES} ${CMAKE_DL_LIBS} m)
add_library(reams SHARED ${objects})
add_library(reams_static STATIC ${PROJECT_BINARY_DIR}/reams.o)
set_target_properties(reams PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(reams PRIVATE LINKER:-z,nodelete) # its workers outlive a dlclose
set_target_properties(reams_static PROPERTIES OUTPUT_NAME reams LINKER_LANGUAGE C)
foreach(library reams reams_static)
  target_link_libraries(${library} PRIVATE ${system_libraries} Threads::Threads)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
