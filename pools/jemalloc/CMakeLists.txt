# libtarn_jemalloc. It is apart from libtarn because jemalloc needs more static TLS than dlopen has.
option(TARN_WITH_JEMALLOC "Build the jemalloc pool if jemalloc 5.3 is found" ${PROJECT_IS_TOP_LEVEL})
if(TARN_WITH_JEMALLOC)
    find_library(TARN_JEMALLOC_ARCHIVE libjemalloc_pic.a)
    find_path(TARN_JEMALLOC_INCLUDE_DIR jemalloc/jemalloc.h)
endif()
if(TARN_JEMALLOC_INCLUDE_DIR)
    file(STRINGS ${TARN_JEMALLOC_INCLUDE_DIR}/jemalloc/jemalloc.h line
        REGEX "^#define JEMALLOC_VERSION ")
    string(REGEX MATCH "[0-9]+\\.[0-9]+" jemalloc_version "${line}")
endif()
if(NOT TARN_WITH_JEMALLOC OR NOT TARN_JEMALLOC_ARCHIVE OR jemalloc_version VERSION_LESS 5.3)
    message(STATUS "Tarn: jemalloc pool left out: it needs TARN_WITH_JEMALLOC, and jemalloc.h and "
        "libjemalloc_pic.a of 5.3 or later (set TARN_JEMALLOC_INCLUDE_DIR, TARN_JEMALLOC_ARCHIVE)")
    return()
endif()
message(STATUS "Tarn: jemalloc pool built from ${TARN_JEMALLOC_ARCHIVE}")

# A copy of the archive in which malloc, mallocx and the rest have private names.
execute_process(COMMAND ${CMAKE_NM} -g --defined-only -P ${TARN_JEMALLOC_ARCHIVE}
    OUTPUT_VARIABLE listing ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n[a-z][a-z0-9_]* " names "${listing}")
list(TRANSFORM names STRIP)
list(FILTER names EXCLUDE REGEX "^je_")
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "--redefine-sym=\\0=private_\\0")
# These calls of its own go to arena.c.
foreach(name secure_getenv readlink pthread_key_create)
    list(APPEND names --redefine-sym=${name}=private_${name})
endforeach()
set(archive ${CMAKE_CURRENT_BINARY_DIR}/libprivate_jemalloc.a)
add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_OBJCOPY} --strip-debug ${names} ${TARN_JEMALLOC_ARCHIVE} ${archive}
    DEPENDS ${TARN_JEMALLOC_ARCHIVE} VERBATIM)

# It has its own copy of Tarn's locks and thread state, and reaches libtarn by the public calls only.
# arena.c comes before lock.c, since their constructors must run in that order.
set(base ${PROJECT_SOURCE_DIR}/src/base)
add_library(tarn_jemalloc SHARED arena.c cache.c heap.c pages.c pool.c region.c ${archive}
    ${base}/lock.c ${base}/os.c ${base}/thread.c)
add_library(tarn::jemalloc ALIAS tarn_jemalloc)
set_target_properties(tarn_jemalloc PROPERTIES EXPORT_NAME jemalloc VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(tarn_jemalloc PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tarn_jemalloc SYSTEM PRIVATE ${TARN_JEMALLOC_INCLUDE_DIR})
target_link_libraries(tarn_jemalloc PUBLIC tarn PRIVATE ${archive} Threads::Threads m)
target_link_options(tarn_jemalloc PRIVATE LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# A jemalloc without the profiler complains of options that switch it off.
file(STRINGS ${TARN_JEMALLOC_ARCHIVE} profiler_text REGEX "Leak approximation" LIMIT_COUNT 1)
if(profiler_text)
    target_compile_definitions(tarn_jemalloc PRIVATE TARN_JEMALLOC_PROFILES)
endif()

# No program refers to a symbol of this library, so --as-needed would drop it.
target_link_options(tarn_jemalloc INTERFACE
    "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:tarn::jemalloc>,--pop-state")

if(TARN_SANITIZE MATCHES thread)
    target_sources(tarn_jemalloc INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/tsan.c>)
endif()

tarn_run_path(tarn_jemalloc $ORIGIN)
install(TARGETS tarn_jemalloc EXPORT tarn)
configure_file(tarn-jemalloc.pc.in tarn-jemalloc.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tarn-jemalloc.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
