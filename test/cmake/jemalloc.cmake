if(NOT TARGET tarn_jemalloc)
    return()
endif()

tarn_test_program(jemalloc tarn::jemalloc jemalloc/pool.c)
tarn_test(jemalloc test-jemalloc)
set_tests_properties(jemalloc PROPERTIES FAIL_REGULAR_EXPRESSION "<jemalloc>" ENVIRONMENT
    "MALLOC_CONF=junk:true,zero:true,san_guard_small:1,san_guard_large:1,tcache:true,xmalloc:true,abort_conf:true")

target_link_libraries(test-conformance PRIVATE tarn::jemalloc)
foreach(device host host,growth=regions host,mapping=shared host,file=. fixed inaccessible
        inaccessible,growth=regions unreserving)
    tarn_test(conformance-${device},pool=jemalloc test-conformance --spec ${device},pool=jemalloc)
endforeach()
set_property(TEST conformance-host,pool=jemalloc PROPERTY LABELS core)

target_link_libraries(test-statistics PRIVATE tarn::jemalloc)
tarn_test(statistics-pool=jemalloc test-statistics --spec host,pool=jemalloc)
tarn_test(conformance-host,pool=jemalloc,growth=regions,thread_cache=0 test-conformance
    --spec host,pool=jemalloc,growth=regions,thread_cache=0)
