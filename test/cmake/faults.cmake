# Every call beneath Tarn, failed in turn. The linker puts the faults in, so the library has no hook.
add_library(fault_sweep OBJECT faults/stranded.c faults/sweep.c)
target_link_libraries(fault_sweep PUBLIC test_support tarn_objects)
foreach(function meta_alloc mmap mprotect memfd_create ftruncate)
    target_link_options(fault_sweep INTERFACE LINKER:--wrap=${function})
endforeach()

# The jemalloc pool binds to the copy of Tarn in the program.
tarn_test_program(faults "fault_sweep;tarn_objects;$<TARGET_NAME_IF_EXISTS:tarn::jemalloc>"
    faults/devices.c faults/pools.c)
tarn_test_program(faults-sharing "fault_sweep;tarn_objects" faults/sharing.c ipc/protocol.c
    ipc/remote.c)
add_dependencies(test-faults-sharing test-ipc-exporter)

set(specs host host,growth=regions host,pool=proxy host,pool=exact host,mapping=shared host,file=.
    custom unreserving unreserving,pool=proxy)
if(TARGET tarn_jemalloc)
    list(APPEND specs custom,pool=jemalloc)
endif()
foreach(spec ${specs})
    tarn_test(faults-${spec} test-faults --spec ${spec})
endforeach()
tarn_test(faults-sharing test-faults-sharing --spec host,mapping=shared)

foreach(vendor cuda hip level_zero)
    string(TOUPPER ${vendor} VENDOR)
    if(NOT TARN_HAS_${VENDOR})
        continue()
    endif()
    set(environment LD_LIBRARY_PATH=${test_libraries}/${vendor} TARN_TEST_ROCM=7
        TARN_CONF=hip_virtual_memory=on)
    set(runs faults:growth=auto faults-sharing:growth=regions)
    # A sanitizer makes each run slow, and these differ from the first only in the provider's calls.
    if(NOT TARN_SANITIZE)
        list(APPEND runs faults:growth=regions faults:kind=pinned)
    endif()
    # Sharing Level Zero's virtual memory needs a newer loader than Debian's.
    if(NOT vendor STREQUAL level_zero)
        list(APPEND runs faults-sharing:growth=auto)
    endif()
    foreach(run ${runs})
        string(REPLACE : ";" parts ${run})
        list(POP_FRONT parts program settings)
        set(name fake-${vendor}-${program}-${settings})
        add_test(NAME ${name} COMMAND test-${program} --spec ${vendor}:0,${settings})
        set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
    endforeach()
endforeach()

tarn_test_program(unloading tarn_static faults/unloading.c)
foreach(library tarn tarn_static)
    add_library(holder-${library} MODULE faults/holder.c)
    set_target_properties(holder-${library} PROPERTIES PREFIX ""
        LIBRARY_OUTPUT_DIRECTORY ${test_libraries})
    target_link_libraries(holder-${library} PRIVATE ${library})
    add_dependencies(test-unloading holder-${library})
endforeach()
tarn_test_program(endings tarn faults/endings.c faults/stranded.c)
tarn_test_program(refusals tarn faults/refusals.c)

# The tests that need a GPU skip without this environment.
foreach(name unloading endings refusals)
    tarn_test(${name} test-${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${test_libraries}/cuda)
endforeach()
if(TARN_HAS_HIP)
    add_test(NAME fake-hip-endings COMMAND test-endings --spec hip:0)
    set_tests_properties(fake-hip-endings PROPERTIES
        ENVIRONMENT LD_LIBRARY_PATH=${test_libraries}/hip)
endif()
if(TARN_HAS_LEVEL_ZERO)
    add_test(NAME fake-level_zero-endings COMMAND test-endings --spec level_zero:0)
endif()
if(TARN_HAS_CUDA)
    add_test(NAME fake-cuda-fork COMMAND test-lifecycle
        a_child_can_use_a_host_pool_while_streams_were_busy_at_the_fork)
    set_tests_properties(fake-cuda-fork PROPERTIES
        ENVIRONMENT LD_LIBRARY_PATH=${test_libraries}/cuda)
endif()
