add_executable(program program/program.c program/access.c)
target_include_directories(program PRIVATE ../fake_driver)
target_link_libraries(program PRIVATE ${CMAKE_DL_LIBS})

add_executable(linked_program program/program.c program/access.c)
target_compile_definitions(linked_program PRIVATE LINKED)
target_link_libraries(linked_program PRIVATE fake_cuda ${CMAKE_DL_LIBS})

add_library(next_library SHARED program/next_library.c)
target_link_libraries(next_library PRIVATE ${CMAKE_DL_LIBS})
add_executable(symbols program/symbols.c)
target_link_libraries(symbols PRIVATE next_library ${CMAKE_DL_LIBS})

add_library(forwarder SHARED program/forwarder.c)
target_include_directories(forwarder PRIVATE ../fake_driver)
target_link_libraries(forwarder PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(forwarder PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY forwarder)

add_library(late_library MODULE program/late_library.c)

# Libraries that stand between a program and the driver, in the ways of program/wrapper.c.
foreach(way IN ITEMS next handle)
    add_library(cu_wrapper_${way} SHARED program/wrapper.c)
    target_compile_definitions(cu_wrapper_${way} PRIVATE WAY="${way}")
    target_link_libraries(cu_wrapper_${way} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
add_library(no_shared_memory MODULE program/no_shared_memory.c)
add_library(interrupter MODULE program/interrupter.c)
target_link_libraries(interrupter PRIVATE ${CMAKE_DL_LIBS})
