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

foreach(vendor cuda hip level_zero)
    string(TOUPPER ${vendor} VENDOR)
    if(TARN_HAS_${VENDOR} AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/${vendor}.cmake)
        foreach(kind device pinned shared shared_read_only)
            tarn_gpu_test(${vendor} conformance-kind=${kind},pool=jemalloc test-conformance
                --spec ${vendor}:0,kind=${kind},pool=jemalloc)
        endforeach()
    endif()
endforeach()
