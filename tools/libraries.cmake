# Third-party libraries, as imported targets. Static archives come first, so that what is built
# needs only glibc and the driver to run.

include(CheckCSourceCompiles)

# Look where the compiler looks, which is how tools/with-deps offers what it has unpacked.
string(REPLACE ":" ";" added_includes "$ENV{C_INCLUDE_PATH}")
string(REPLACE ":" ";" added_libraries "$ENV{LIBRARY_PATH}")
list(APPEND CMAKE_INCLUDE_PATH ${added_includes} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(APPEND CMAKE_LIBRARY_PATH ${added_libraries} ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})

# Whether an archive's code is position-independent enough to go into the agent.
function(check_fits_shared_object archive symbol result)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_REQUIRED_FLAGS -fPIC)
    set(CMAKE_REQUIRED_LIBRARIES -shared -Wl,--exclude-libs,ALL -Wl,-z,text ${archive})
    check_c_source_compiles("void ${symbol}(void); void use(void) { ${symbol}(); }" ${result})
endfunction()

# import_library(NAME HEADER [SYMBOL]): with SYMBOL, the library is one that the agent links.
function(import_library name header)
    find_path(${name}_INCLUDE ${header})
    find_library(${name}_ARCHIVE lib${name}.a)
    set(library ${${name}_ARCHIVE})
    if(library AND ARGN)
        check_fits_shared_object(${library} ${ARGN} ${name}_ARCHIVE_IS_PIC)
        if(NOT ${name}_ARCHIVE_IS_PIC)
            set(library "")
        endif()
    endif()
    if(NOT library)
        find_library(${name}_SHARED lib${name}.so)
        set(library ${${name}_SHARED})
    endif()
    if(NOT library OR NOT ${name}_INCLUDE)
        message(FATAL_ERROR "${header} or lib${name} is missing; `make` installs both.")
    endif()
    add_library(${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES
        IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE})
endfunction()

import_library(zstd zstd.h ZSTD_decompress)
import_library(lz4 lz4.h LZ4_decompress_safe)
import_library(sqlite3 sqlite3.h)
file(STRINGS ${sqlite3_INCLUDE}/sqlite3.h sqlite_version REGEX "define SQLITE_VERSION ")
string(REGEX MATCH "[0-9][0-9.]+" sqlite_version "${sqlite_version}")
if(sqlite_version VERSION_LESS 3.30)
    message(FATAL_ERROR "SQLite ${sqlite_version} is older than 3.30; use a release here.")
endif()
set_target_properties(sqlite3 PROPERTIES INTERFACE_LINK_LIBRARIES "m;${CMAKE_DL_LIBS}")

# For __cxa_demangle.
find_library(supcxx_ARCHIVE libsupc++.a)
if(NOT supcxx_ARCHIVE)
    message(FATAL_ERROR "libsupc++.a is missing; `make` installs it.")
endif()
add_library(supc++ STATIC IMPORTED GLOBAL)
set_target_properties(supc++ PROPERTIES IMPORTED_LOCATION ${supcxx_ARCHIVE})
