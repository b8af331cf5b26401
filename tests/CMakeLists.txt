if(with_cuda)
  add_subdirectory(emulator)
endif()
