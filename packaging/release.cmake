# For a release, this stands in for tools/libraries.cmake. The libraries are built from their
# sources, since a distribution's archives need that distribution's glibc.

set(CMAKE_C_FLAGS_RELEASE
    "-O2 -DNDEBUG -fstack-protector-strong -ffunction-sections -fdata-sections")
add_link_options(-s LINKER:--gc-sections LINKER:-z,relro LINKER:--as-needed)
string(APPEND CMAKE_EXE_LINKER_FLAGS " -pie")
# These guesses differ with each compiler. In a plain build they stay errors.
add_compile_options(-Wno-maybe-uninitialized -Wno-format-truncation)
# glibc 2.17's <elf.h> predates it.
add_compile_definitions(EM_CUDA=190)

function(build_library name folder)
    list(TRANSFORM ARGN PREPEND ${WARPMETER_SOURCES}/${folder}/)
    file(GLOB sources ${ARGN})
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} SYSTEM PUBLIC ${WARPMETER_SOURCES}/${folder})
    target_compile_options(${name} PRIVATE -w)
endfunction()

build_library(zstd libzstd/lib common/*.c compress/*.c decompress/*.c)
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_TRACE=0)
# These serve levels from 5 up, which nothing here asks for, and take half the time if inlined.
set_source_files_properties(
    ${WARPMETER_SOURCES}/libzstd/lib/compress/zstd_lazy.c
    ${WARPMETER_SOURCES}/libzstd/lib/compress/zstd_opt.c
    PROPERTIES COMPILE_DEFINITIONS ZSTD_NO_INLINE)

build_library(lz4 lz4/lib lz4.c)

build_library(sqlite3 sqlite3/amalgamation sqlite3.c)
target_compile_definitions(sqlite3 PRIVATE SQLITE_ENABLE_JSON1 SQLITE_ENABLE_MATH_FUNCTIONS
    SQLITE_DEFAULT_MEMSTATUS=0 SQLITE_OMIT_DEPRECATED SQLITE_OMIT_LOAD_EXTENSION)
# Within a few percent of -O2 in SQLite's own benchmark, and built in a third of the time.
target_compile_options(sqlite3 PRIVATE -O1)
target_link_libraries(sqlite3 INTERFACE m)

# Not the compiler's own: GCC 7's demangler does not know the names that newer compilers make.
file(GLOB demangler ${WARPMETER_TOOLCHAIN}/lib/gcc/*/*/libsupc++.a)
add_library(supc++ STATIC IMPORTED GLOBAL)
set_target_properties(supc++ PROPERTIES IMPORTED_LOCATION ${demangler})
