# A release builds no other tests, so it gets the fake driver and its programs here, for its CPU.
if(WARPMETER_SOURCES)
    add_compile_definitions(explicit_bzero=bzero) # glibc 2.17 lacks it
    add_subdirectory(../fake_driver fake_driver EXCLUDE_FROM_ALL)
    add_subdirectory(../e2e e2e EXCLUDE_FROM_ALL)
endif()

add_executable(awkward_calls awkward_calls.c ../e2e/program/access.c)
target_include_directories(awkward_calls PRIVATE ../fake_driver ../e2e/program)
target_link_libraries(awkward_calls PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(awkward_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY e2e)

add_dependencies(awkward_calls fake_cuda linked_program program symbols)
