# Flags and output folders for everything in the project.

# Enables C or CXX. It is a macro because enable_language works only at file scope.
macro(tarn_language language)
    enable_language(${language})
    set(compiler CMAKE_${language}_COMPILER)
    if(NOT (${compiler}_ID STREQUAL GNU AND ${compiler}_VERSION VERSION_GREATER_EQUAL 16) AND
            NOT (${compiler}_ID MATCHES "Clang|LLVM" AND ${compiler}_VERSION VERSION_GREATER_EQUAL 22))
        message(FATAL_ERROR "Tarn needs GCC 16 or Clang 22, or later, and ${${compiler}} is "
            "${${compiler}_ID} ${${compiler}_VERSION}. Name others in CC and CXX, and remove "
            "${CMAKE_BINARY_DIR}.")
    endif()
endmacro()
tarn_language(C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the layout of an installation, so it can be copied to another machine.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Not every linker's defaults. Under the older DT_RPATH, LD_LIBRARY_PATH cannot choose a driver.
add_link_options(LINKER:--enable-new-dtags LINKER:--build-id)

# For what is installed. CMake would pad the build's run path with empty entries, to leave room for
# the installed one, and the loader would then look for drivers in the current folder.
function(tarn_run_path target)
    set(entries ${ARGN})
    list(REMOVE_DUPLICATES entries)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "${entries}"
        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()
set(program_run_path $ORIGIN/${bin_to_lib} $ORIGIN/../lib)
if(CMAKE_CONFIGURATION_TYPES)
    list(APPEND program_run_path $ORIGIN/../../lib/$<CONFIG>)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wformat=2
    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
if(TARN_SANITIZE)
    add_compile_options(-fsanitize=${TARN_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    # Drivers and peers are called without their headers, with void * for their handles.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>)
    add_link_options(-fsanitize=${TARN_SANITIZE})
endif()

find_package(Threads REQUIRED)
