# The parsers' limits, and their libFuzzer targets.
if(NOT TARGET tarn_trace)
    return()
endif()

find_package(ZLIB REQUIRED)
tarn_test_program(limits "tarn;tarn_trace;ZLIB::ZLIB" fuzz/limits.c)
tarn_test(limits test-limits)

# A target runs in clang's AddressSanitizer build, guided by the files that match the further
# arguments and belong to `library`. Other builds only know how to compile it, for the linter.
function(tarn_fuzzer name library)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang OR NOT TARN_SANITIZE MATCHES address)
        add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL fuzz/${name}.c)
        target_link_libraries(fuzz-${name} PRIVATE ${library})
        return()
    endif()
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB guides ${ARGN})
    foreach(guide ${guides})
        set_property(SOURCE ${guide} TARGET_DIRECTORY ${library} APPEND
            PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
    endforeach()
    add_executable(fuzz-${name} fuzz/${name}.c)
    target_link_libraries(fuzz-${name} PRIVATE ${library})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    target_compile_options(fuzz-${name} PRIVATE -fsanitize=fuzzer-no-link)

    # New inputs go to the first folder, and the seeds stay as they are.
    set(found ${PROJECT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${found})
    tarn_test(fuzz-${name} fuzz-${name} -seed=1 -runs=3000 -timeout=20 -malloc_limit_mb=256
        -close_fd_mask=3 ${found} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name})
endfunction()

tarn_fuzzer(settings tarn_objects src/*/settings*.c src/base/text.c src/topology/pci.c)
tarn_fuzzer(trace tarn_trace benchmark/trace.c)
tarn_fuzzer(ipc_handle tarn_objects src/ipc/*.c)

if(TARN_BUILD_UMF)
    set(umf ${PROJECT_SOURCE_DIR}/adapters/umf)
    target_compile_definitions(test-limits PRIVATE HAS_UMF)
    target_include_directories(test-limits PRIVATE ${umf})
    target_link_libraries(test-limits PRIVATE tarn_umf)

    # The target has its own copy of the drop-in, and includes the two files whose state it resets.
    file(GLOB umf_sources CONFIGURE_DEPENDS ${umf}/*.c ${umf}/pools/*.c ${umf}/providers/*.c)
    list(REMOVE_ITEM umf_sources ${umf}/query.c ${umf}/startup.c)
    tarn_fuzzer(umf tarn)
    target_include_directories(fuzz-umf BEFORE PRIVATE ${umf} ${PROJECT_SOURCE_DIR}/src)
    if(TEST fuzz-umf)
        target_sources(fuzz-umf PRIVATE ${umf_sources})
        target_link_options(fuzz-umf PRIVATE LINKER:--wrap=fopen)
    endif()
endif()
