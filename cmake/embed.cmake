# Writes FILES into OUTPUT for NVRTC to include: their paths under ROOT, and their texts as one gzip stream, in
# which each ends with a form feed.
string(ASCII 12 form_feed)
list(LENGTH FILES count)
foreach(file ${FILES})
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(READ ${file} text)
  string(APPEND names "\"${name}\",\n")
  string(APPEND texts "${text}${form_feed}")
endforeach()
file(WRITE ${OUTPUT}.txt "${texts}")
file(SIZE ${OUTPUT}.txt text_bytes)
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${OUTPUT}.txt FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
file(SIZE ${OUTPUT}.gz stream_bytes)

# Bytes 4 to 7 hold the time, which would change the kernel cache's keys with each build.
file(READ ${OUTPUT}.gz head LIMIT 4 HEX)
file(READ ${OUTPUT}.gz rest OFFSET 8 HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" stream "${head}00000000${rest}")
file(WRITE ${OUTPUT} "const int embedded_count = ${count};\n"
                     "const char *const embedded_names[] = {\n${names}};\n"
                     "const unsigned embedded_text_bytes = ${text_bytes}, embedded_stream_bytes = ${stream_bytes};\n"
                     "const unsigned char embedded_stream[] = \"${stream}\";\n")
