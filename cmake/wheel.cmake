# What a wheel holds beside the Python files. The module, the command and users' C programs share one library.
#
#   reams/_core.abi3.so  reams/reams  reams/lib/libreams.so  reams/lib/libscipy_openblas.so
#   reams/include/reams.h  reams/include/reams/...

# A wheel has no symbolic links, so the library's one name is the one that a linker looks for.
set_property(TARGET reams PROPERTY VERSION)
set_property(TARGET reams PROPERTY SOVERSION)

# An RPATH of the old kind comes before LD_LIBRARY_PATH, where another Reams or OpenBLAS may lie.
set_target_properties(reams PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(reams_python reams_command PROPERTIES INSTALL_RPATH $ORIGIN/lib)
foreach(target reams reams_python reams_command)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags,-z,now)
endforeach()
target_link_options(reams_command PRIVATE LINKER:--allow-shlib-undefined) # OpenBLAS is not yet in its place

install(TARGETS reams_python reams_command DESTINATION reams)
install(TARGETS reams DESTINATION reams/lib)
install(FILES ${openblas_files} DESTINATION reams/lib)
install(DIRECTORY include/ DESTINATION reams/include)
install(FILES ${device_header} DESTINATION reams/include/reams)
install(PROGRAMS python/command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME reams)
