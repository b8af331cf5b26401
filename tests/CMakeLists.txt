# Each tests/c/test_*.c is a program that takes a device. It runs on the CPU, on a GPU if there is one, and on
# the emulator; those named emulated_*.c need the emulator, as do inside_*.c, which also call the library's own functions.
add_subdirectory(emulator)
set(emulator_environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/emulator
                         REAMS_CACHE_DIR=${PROJECT_BINARY_DIR}/emulator/cache)

add_library(checks OBJECT c/check.c c/sample_call.c)
target_include_directories(checks PRIVATE ../include)

function(link_from_inside program)
  target_sources(${program} PRIVATE ${objects})
  target_link_libraries(${program} PRIVATE reams_settings ${system_libraries} Threads::Threads)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS c/test_*.c c/emulated_*.c c/inside_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} $<TARGET_OBJECTS:checks>)
  target_include_directories(${name} PRIVATE . ../src)
  if(name STREQUAL test_allocations)
    target_link_libraries(${name} PRIVATE reams_static m)
    target_link_options(${name} PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free)
  elseif(name MATCHES "^inside_")
    link_from_inside(${name})
  else()
    target_link_libraries(${name} PRIVATE reams Threads::Threads m)
  endif()
  if(name MATCHES "^(emulated|inside)_")
    target_link_libraries(${name} PRIVATE emulated_cuda)
  else()
    add_test(NAME ${name}.cpu COMMAND ${name} cpu)
    add_test(NAME ${name}.cuda COMMAND ${name} cuda)
    set_tests_properties(${name}.cuda PROPERTIES SKIP_RETURN_CODE 77
                                                 ENVIRONMENT REAMS_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
  endif()
  add_test(NAME ${name}.emulator COMMAND ${name} cuda)
  set_tests_properties(${name}.emulator PROPERTIES ENVIRONMENT "${emulator_environment}")
endforeach()

# For scripts/operations_page.py.
add_executable(list_routes c/list_routes.c $<TARGET_OBJECTS:checks>)
link_from_inside(list_routes)

# Tests run side by side, where threads that spin while they wait would take most of the time.
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OPENBLAS_THREAD_TIMEOUT=4)

# The sanitizers and qemu do not themselves survive a fork among threads.
if(REAMS_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(test_crowds PRIVATE CAN_FORK_AMID_THREADS=0)
else()
  target_compile_definitions(test_crowds PRIVATE CAN_FORK_AMID_THREADS=1)
endif()

# A program under qemu cannot start itself again, once for each provider.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set_property(TEST test_first_call.cpu APPEND PROPERTY ENVIRONMENT FIRST_PROVIDER=lapack)
endif()

if(REAMS_FUZZ)
  add_subdirectory(fuzz)
endif()
