file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fake_cuda SHARED ${sources})
target_link_libraries(fake_cuda PRIVATE wm_binary)
target_include_directories(fake_cuda INTERFACE .)
# As in the real driver, cuGetProcAddress gives the library's own functions, never a preloaded one.
target_link_options(fake_cuda PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL LINKER:-z,defs)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
