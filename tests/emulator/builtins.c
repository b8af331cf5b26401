/* libnvrtc-builtins, which only has to be there. */
const char emulated_builtins = 0;
