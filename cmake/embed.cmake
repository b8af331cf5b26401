# Writes FILES into OUTPUT as C strings, named by their paths under ROOT, for NVRTC to include.
list(LENGTH FILES count)
foreach(file ${FILES})
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(READ ${file} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND names "\"${name}\",\n")
  string(APPEND texts "\"${text}\",\n")
endforeach()
file(WRITE ${OUTPUT} "const int embedded_count = ${count};\n"
                     "const char *const embedded_names[] = {\n${names}};\n"
                     "const char *const embedded_texts[] = {\n${texts}};\n")
