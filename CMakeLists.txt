cmake_minimum_required(VERSION 3.22)
file(STRINGS include/reams.h version REGEX "define REAMS_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(reams VERSION ${version} DESCRIPTION "Linear algebra on stacks of matrices" LANGUAGES C)

option(REAMS_PYTHON "Build the Python module" OFF)
option(REAMS_TESTS "Build the tests, the GPU emulator and the examples" OFF)
option(REAMS_FUZZ "Build the fuzzers too, which needs clang and sanitizers" OFF)
set(REAMS_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
set(REAMS_BLAS_PREFIX "" CACHE STRING "What the BLAS puts before its symbols")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror=implicit-function-declaration -Wno-missing-field-initializers)
if(REAMS_SANITIZE)
  set(sanitize -fsanitize=${REAMS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitize} -g1 -O1)
  add_link_options(${sanitize})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
if(SKBUILD)
  include(cmake/scipy_openblas.cmake)
elseif(NOT LAPACK_LIBRARIES)
  find_package(LAPACK REQUIRED)
endif()

include(cmake/library.cmake)

set(device_header ${PROJECT_BINARY_DIR}/include/reams/device.cuh)
file(GLOB device_texts CONFIGURE_DEPENDS src/device/* src/math/scalar/*.h src/math/lane/*.h)
add_custom_command(
  OUTPUT ${device_header}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DVERSION=${version} -DOUTPUT=${device_header}
          -P ${PROJECT_SOURCE_DIR}/cmake/device_header.cmake
  DEPENDS ${device_texts} cmake/device_header.cmake include/reams.h
  VERBATIM)
add_custom_target(device_header DEPENDS ${device_header})
add_dependencies(reams device_header)
add_library(device INTERFACE)
target_include_directories(device INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# What the command and the Python module link. In a wheel, the static library would put the code there thrice.
if(SKBUILD)
  add_library(reams::linked ALIAS reams)
else()
  add_library(reams::linked ALIAS reams_static)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(reams_command ${cli_sources})
set_target_properties(reams_command PROPERTIES OUTPUT_NAME reams)
target_link_libraries(reams_command PRIVATE reams::linked Threads::Threads m)

if(REAMS_PYTHON)
  add_subdirectory(python)
endif()
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
if(REAMS_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
