# Writes reams/device.cuh to OUTPUT: ROOT/device/frame.cuh.in, filled with the text of math/lane for each type.
cmake_minimum_required(VERSION 3.22)

# Sets `result` to a file's text with its own includes in place, less the files that are already taken.
function(expand file result)
  get_property(is_taken GLOBAL PROPERTY taken_${file})
  set_property(GLOBAL PROPERTY taken_${file} TRUE)
  set(text "")
  if(NOT is_taken)
    file(READ ${ROOT}/${file} text)
    string(REGEX REPLACE "#pragma once\n|#include <[^>]*>\n" "" text "${text}")
    while(text MATCHES "#include \"([^\"]*)\"\n")
      set(line "${CMAKE_MATCH_0}")
      expand(${CMAKE_MATCH_1} included)
      string(REPLACE "${line}" "${included}" text "${text}")
    endwhile()
  endif()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(without_comments text result)
  string(REGEX REPLACE " */\\*[^*]*\\*+([^*/][^*]*\\*+)*/" "" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Sets `result` to an #undef for each macro that the text defines.
function(undefinitions text result)
  string(REGEX MATCHALL "#define [A-Za-z0-9_]+" lines "${text}")
  list(REMOVE_DUPLICATES lines)
  list(TRANSFORM lines REPLACE "#define" "#undef")
  list(JOIN lines "\n" text)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

expand(math/scalar/portable.h PORTABLE)
without_comments("${PORTABLE}" PORTABLE)
set_property(GLOBAL PROPERTY taken_math/scalar/real_vector.h TRUE) # one thread has no vectors
foreach(operation cholesky eigh lu polar qr svd)
  expand(math/lane/${operation}.h text)
  string(APPEND lanes "${text}")
endforeach()
without_comments("${lanes}" lanes)
expand(device/functions.cuh FUNCTIONS)

# Each type defines the macros afresh.
undefinitions("#define DTYPE\n${lanes}" forget)
set(types float32 float64 complex64 complex128)
foreach(type ${types})
  list(FIND types ${type} dtype)
  string(APPEND MATH "${forget}\n#define DTYPE ${dtype}\nnamespace ${type} {${lanes}} // namespace ${type}\n\n")
endforeach()
undefinitions("${PORTABLE}${MATH}" FORGET_MACROS)
file(READ ${ROOT}/device/frame.cuh.in header)
string(CONFIGURE "${header}" header @ONLY)

# Our macros and constants get a prefix, to keep clear of the user's macros. NVRTC cannot set those aside.
string(REGEX MATCHALL "[A-Za-z0-9_]+" names "${PORTABLE} ${lanes}")
list(REMOVE_DUPLICATES names)
list(FILTER names INCLUDE REGEX "^[A-Z][A-Z0-9_]+$")
list(REMOVE_ITEM names GCC) # of pragmas
foreach(name ${names})
  string(REGEX REPLACE "([^A-Za-z0-9_])${name}([^A-Za-z0-9_])" "\\1REAMS_OWN_${name}\\2" header "${header}")
endforeach()
file(WRITE ${OUTPUT} "${header}")
