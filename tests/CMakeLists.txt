# Each tests/c/test_*.c is a program that takes a device. It runs on the CPU, on a GPU if there is one, and on
# the emulator; those named emulated_*.c need the emulator.
if(with_cuda)
  add_subdirectory(emulator)
  set(emulator_environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/emulator
                           REAMS_CACHE_DIR=${PROJECT_BINARY_DIR}/emulator/cache)
endif()

add_library(checks OBJECT c/check.c c/sample_call.c)
target_include_directories(checks PRIVATE ../include)

file(GLOB programs CONFIGURE_DEPENDS c/test_*.c c/emulated_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  if(name MATCHES "^emulated_" AND NOT with_cuda)
    continue()
  endif()
  add_executable(${name} ${source} $<TARGET_OBJECTS:checks>)
  target_include_directories(${name} PRIVATE . ../src)
  if(name STREQUAL test_allocations)
    target_link_libraries(${name} PRIVATE reams_static m)
    target_link_options(${name} PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free)
  else()
    target_link_libraries(${name} PRIVATE reams Threads::Threads m)
  endif()
  if(name MATCHES "^emulated_")
    target_link_libraries(${name} PRIVATE emulated_cuda)
  else()
    add_test(NAME ${name}.cpu COMMAND ${name} cpu)
    add_test(NAME ${name}.cuda COMMAND ${name} cuda)
    set_tests_properties(${name}.cuda PROPERTIES SKIP_RETURN_CODE 77
                                                 ENVIRONMENT REAMS_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
  endif()
  if(with_cuda)
    add_test(NAME ${name}.emulator COMMAND ${name} cuda)
    set_tests_properties(${name}.emulator PROPERTIES ENVIRONMENT "${emulator_environment}")
  endif()
endforeach()

# Tests run side by side, where threads that spin while they wait would take most of the time.
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4)

# LLVM's Archer tells ThreadSanitizer of OpenMP's barriers. The run time's inner locks stay unseen.
if(REAMS_SANITIZE STREQUAL thread)
  get_filename_component(llvm_libraries ${OpenMP_omp_LIBRARY} DIRECTORY)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OMP_TOOL_LIBRARIES=${llvm_libraries}/libarcher.so
                                                         TSAN_OPTIONS=ignore_noninstrumented_modules=1)
endif()

if(REAMS_FUZZ)
  add_subdirectory(fuzz)
endif()
