import_library(cmocka cmocka.h)

# Each unit/test_*.c is a cmocka program, and each support/*.c a helper of the pytest suites.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS support/*.c)
foreach(source IN LISTS unit_tests helpers)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE wm_cli)
    if(source IN_LIST unit_tests)
        target_link_libraries(${name} PRIVATE cmocka)
        add_test(NAME ${name} COMMAND ${name})
    endif()
endforeach()

add_subdirectory(fake_driver)
add_subdirectory(e2e)
add_subdirectory(fuzz)
