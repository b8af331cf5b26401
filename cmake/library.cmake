# libreams, shared and static, from one set of objects.

add_library(reams_settings INTERFACE)
target_include_directories(reams_settings INTERFACE include src)
target_compile_definitions(reams_settings INTERFACE BLAS_PREFIX="${REAMS_BLAS_PREFIX}")
target_link_libraries(reams_settings INTERFACE OpenMP::OpenMP_C)

file(GLOB sources CONFIGURE_DEPENDS src/core/*.c src/cpu/*.c src/runtime/*.c src/ops/*.c src/io/*.c src/sparse/*.c
     src/net/*.c)
list(FILTER sources EXCLUDE REGEX "/cpu/(lanes|lapack|elements|sweeps)\\.c$")
add_library(reams_objects OBJECT ${sources})
target_link_libraries(reams_objects PRIVATE reams_settings)
target_compile_options(reams_objects PRIVATE -fno-semantic-interposition -fno-plt)
set(objects $<TARGET_OBJECTS:reams_objects>)

# Compiles a file once for each type from 0 to last_dtype, exporting <name>_<dtype>.
function(compile_for_types name source last_dtype)
  foreach(dtype RANGE ${last_dtype})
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
else()
  set(vectorize -O3)
  set(unroll $<$<C_COMPILER_ID:GNU>:-fpeel-loops>)
endif()
compile_for_types(elements elements.c 5 ${vectorize})
compile_for_types(sweeps sweeps.c 1 ${unroll})
compile_for_types(lapack lapack.c 3 ${vectorize})
compile_for_types(baseline lanes.c 3 ${unroll} -DLANE_BYTES=16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # gcc's own way to clear a struct, with `rep stos`, makes a small call a tenth slower.
  target_compile_options(reams_objects PRIVATE $<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
  compile_for_types(avx2 lanes.c 3 ${unroll} -DLANE_BYTES=32 -mavx2 -mfma)
  compile_for_types(avx512 lanes.c 3 ${unroll} -DLANE_BYTES=64 -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

if(with_cuda)
  file(GLOB_RECURSE kernel_texts CONFIGURE_DEPENDS src/kernels/*.h)
  list(APPEND kernel_texts ${PROJECT_SOURCE_DIR}/src/core/record.h)
  add_custom_command(
    OUTPUT embedded.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_texts}" -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=embedded.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${kernel_texts} cmake/embed.cmake
    VERBATIM)
  file(STRINGS ${REAMS_CUDA_INCLUDE}/cuda.h cuda_version REGEX "define CUDA_VERSION ")
  string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${cuda_version}")
  file(GLOB cuda_sources CONFIGURE_DEPENDS src/cuda/*.c)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent\\.c$")
  target_sources(reams_objects PRIVATE ${cuda_sources} ${PROJECT_BINARY_DIR}/embedded.c)
  target_include_directories(reams_objects SYSTEM PRIVATE ${REAMS_CUDA_INCLUDE})
  target_compile_definitions(reams_objects PRIVATE CUDA_MAJOR=${cuda_major})
else()
  target_sources(reams_objects PRIVATE src/cuda/absent.c)
endif()

# One object whose only global symbols are the public ones, so that a static link cannot clash with its host.
get_directory_property(object_targets BUILDSYSTEM_TARGETS)
add_custom_command(
  OUTPUT reams.o
  COMMAND ${CMAKE_LINKER} -r -o reams.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden reams.o
  DEPENDS ${objects} ${object_targets}
  COMMAND_EXPAND_LISTS VERBATIM)

set(system_libraries ${LAPACK_LIBRARIES} ${OpenMP_C_LIBRARIES} ${CMAKE_DL_LIBS} m)
add_library(reams SHARED ${objects})
add_library(reams_static STATIC ${PROJECT_BINARY_DIR}/reams.o)
set_target_properties(reams PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(reams_static PROPERTIES OUTPUT_NAME reams LINKER_LANGUAGE C)
foreach(library reams reams_static)
  target_link_libraries(${library} PRIVATE ${system_libraries} Threads::Threads)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
