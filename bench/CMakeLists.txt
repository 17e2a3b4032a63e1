add_executable(twin_speed twin_speed.c)
target_link_libraries(twin_speed PRIVATE wm_rewrite wm_os)
