# libtarn_malloc, for LD_PRELOAD.
if(TARN_TESTS)
    tarn_test(conformance-host,idle_limit=1M test-conformance
        --spec host,slab_limit=32K,idle_limit=1M random_calls_agree_with_a_model
        calloc_zeroes_memory_that_was_dirty trim_is_safe_beside_allocating_threads)
endif()

# A sanitizer must own malloc itself.
if(TARN_SANITIZE)
    return()
endif()

add_library(tarn_malloc SHARED errors.c fork.c glibc.c heap.c malloc.c new.c)
target_include_directories(tarn_malloc PRIVATE ${PROJECT_SOURCE_DIR}/src) # for base/util.h alone
target_link_libraries(tarn_malloc PRIVATE tarn ${CMAKE_DL_LIBS})
# Bound at load, so that no call enters the loader; and a program's own operator new must win.
target_compile_options(tarn_malloc PRIVATE -fno-builtin -fno-plt -fsemantic-interposition
    -funwind-tables -ftls-model=initial-exec)
target_link_options(tarn_malloc PRIVATE LINKER:-z,now LINKER:-z,nodelete)
tarn_run_path(tarn_malloc $ORIGIN)
install(TARGETS tarn_malloc)

if(TARN_TESTS)
    add_subdirectory(tests)
endif()
