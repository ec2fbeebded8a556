if(NOT TARGET tarn_jemalloc)
    return()
endif()

tarn_test_program(jemalloc tarn::jemalloc jemalloc/pool.c)
tarn_test(jemalloc test-jemalloc)
set_tests_properties(jemalloc PROPERTIES FAIL_REGULAR_EXPRESSION "<jemalloc>" ENVIRONMENT
    "MALLOC_CONF=junk:true,zero:true,san_guard_small:1,san_guard_large:1,tcache:true")

target_link_libraries(test-conformance PRIVATE tarn::jemalloc)
foreach(device host fixed inaccessible unreserving)
    tarn_test(conformance-${device},pool=jemalloc test-conformance --spec ${device},pool=jemalloc)
endforeach()

foreach(kind device pinned shared shared_read_only)
    set(settings kind=${kind},pool=jemalloc)
    if(TARN_HAS_CUDA)
        tarn_gpu_test(cuda conformance-${settings} test-conformance --spec cuda:0,${settings})
    endif()
    if(TARN_HAS_HIP)
        tarn_hip_test(conformance-${settings} test-conformance --spec hip:0,${settings})
    endif()
    if(TARN_HAS_LEVEL_ZERO)
        tarn_gpu_test(level_zero conformance-${settings} test-conformance
            --spec level_zero:0,${settings})
    endif()
endforeach()

target_link_libraries(test-statistics PRIVATE tarn::jemalloc)
tarn_test(statistics-pool=jemalloc test-statistics --spec host,pool=jemalloc)
tarn_test(conformance-host,pool=jemalloc,growth=regions,thread_cache=0 test-conformance
    --spec host,pool=jemalloc,growth=regions,thread_cache=0)
