cmake_minimum_required(VERSION 3.13)
project(warpmeter VERSION 0.1.0 LANGUAGES C)

option(WARPMETER_WERROR "Treat warnings as errors" OFF)
option(WARPMETER_TESTS "Build the tests, which need cmocka" ON)
set(WARPMETER_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as thread")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF)

include_directories(src)
add_compile_definitions(_GNU_SOURCE WARPMETER_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra $<$<BOOL:${WARPMETER_WERROR}>:-Werror>)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 8)
    add_compile_options(-Wno-missing-field-initializers) # wrong about {0} inside an initializer
endif()
# The same on every CPU: ARM's char is unsigned.
add_compile_options(-fsigned-char)
link_libraries(-pthread)
if(WARPMETER_SANITIZE)
    add_compile_options(-fsanitize=${WARPMETER_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${WARPMETER_SANITIZE})
endif()
if(WARPMETER_SANITIZE MATCHES fuzzer)
    add_compile_options(-fsanitize-recover=pointer-overflow) # tests/fuzz/sanitizers.c decides
endif()

if(WARPMETER_SOURCES)
    include(packaging/release.cmake)
else()
    include(tools/libraries.cmake)
endif()

# One library for each folder of src/, made of all its C files but main.c.
function(add_folder folder)
    file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(wm_${folder} STATIC ${sources})
    target_link_libraries(wm_${folder} PUBLIC ${ARGN})
endfunction()

add_folder(base supc++ m)
add_folder(os wm_base ${CMAKE_DL_LIBS})
add_folder(arch wm_base)
add_folder(wire wm_base zstd)
add_folder(model wm_arch)
add_folder(cuda wm_os)
add_folder(binary wm_arch zstd lz4)
add_folder(sass wm_arch)
add_folder(rewrite wm_sass wm_model wm_binary wm_wire)
add_folder(metrics wm_arch wm_wire)
add_folder(store wm_wire sqlite3)
add_folder(report wm_store wm_metrics)
add_folder(remote wm_os)
add_folder(cli wm_report wm_rewrite wm_remote wm_cuda wm_os)

# The page's files are built in with .incbin, which no dependency scanner follows.
file(GLOB web_files CONFIGURE_DEPENDS web/*)
set_source_files_properties(src/report/html_assets.c PROPERTIES
    OBJECT_DEPENDS "${web_files}" COMPILE_DEFINITIONS WARPMETER_WEB="${CMAKE_SOURCE_DIR}/web")

add_executable(warpmeter src/cli/main.c)
target_link_libraries(warpmeter PRIVATE wm_cli)
set_target_properties(warpmeter PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

# In a folder of its own, so that it hides NVIDIA's nvprof only from those who put it on PATH.
add_custom_command(TARGET warpmeter POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory compat
    COMMAND ${CMAKE_COMMAND} -E create_symlink ../bin/warpmeter compat/nvprof)

# The agent lives in other people's processes: it exports only its hooks, and binds to its own code.
file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c)
add_library(warpmeter-agent SHARED ${agent_sources})
target_link_libraries(warpmeter-agent PRIVATE wm_rewrite wm_cuda wm_os)
# It is preloaded, so each launch can reach its threads' variables and the C library directly.
target_compile_options(warpmeter-agent PRIVATE -ftls-model=initial-exec -fno-plt)
target_link_options(warpmeter-agent PRIVATE
    LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions LINKER:-z,defs
    LINKER:--version-script,${CMAKE_SOURCE_DIR}/packaging/hidden.map)
set_target_properties(warpmeter-agent PROPERTIES LIBRARY_OUTPUT_DIRECTORY lib)

add_subdirectory(examples)
if(EXISTS ${CMAKE_SOURCE_DIR}/bench AND NOT WARPMETER_SOURCES)
    add_subdirectory(bench)
endif()

if(WARPMETER_TESTS AND NOT WARPMETER_SOURCES)
    enable_testing()
    add_subdirectory(tests)
endif()
if(WARPMETER_TESTS)
    add_subdirectory(tests/dist)
endif()
