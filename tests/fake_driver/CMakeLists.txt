file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/version\\.c$")
add_library(fake_cuda_code OBJECT ${sources})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS later_entry_points.txt)
file(STRINGS later_entry_points.txt later_entry_points REGEX "^cu")

# A libcuda.so.1 in `folder`, without the entry points that came after `version`.
function(add_fake_driver target version folder)
    set(script "")
    set(names "")
    foreach(row IN LISTS later_entry_points)
        string(REPLACE " " ";" row ${row})
        list(GET row 0 symbol)
        list(GET row 1 since)
        if(since GREATER version)
            string(APPEND script "${symbol}; ")
            string(APPEND names "\"${symbol}\",")
        endif()
    endforeach()
    set(map ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    file(GENERATE OUTPUT ${map} CONTENT "{ local: ${script}is_exported; };\n")
    add_library(${target} SHARED version.c $<TARGET_OBJECTS:fake_cuda_code>)
    target_compile_definitions(${target} PRIVATE FAKE_VERSION=${version} FAKE_HIDDEN=${names})
    target_link_libraries(${target} PRIVATE wm_binary wm_wire)
    target_include_directories(${target} INTERFACE .)
    # As in the real driver, cuGetProcAddress gives the library's own functions, never a preloaded one.
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL LINKER:-z,defs
        LINKER:--version-script=${map})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder} LINK_DEPENDS ${map})
endfunction()

add_fake_driver(fake_cuda 13000 .)
add_fake_driver(fake_cuda_11_4 11040 11040)
add_fake_driver(fake_cuda_10_2 10020 10020)
