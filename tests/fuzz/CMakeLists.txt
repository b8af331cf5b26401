# A short run of each libFuzzer target, from its seeds. For a long one, run the program by hand in the same way.
target_compile_options(reams_objects PRIVATE -fsanitize=fuzzer-no-link)

foreach(name npy matrix_market problem_files einsum)
  add_executable(fuzz_${name} ${name}.c fuzz.c)
  target_link_libraries(fuzz_${name} PRIVATE reams_static)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=posix_memalign,--wrap=calloc)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=30000 -max_len=400 -timeout=20 ${name}
                                     ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endforeach()
