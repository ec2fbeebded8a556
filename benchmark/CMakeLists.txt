# tarn-bench, its bundled traces and its tests. Peers are found at run time, not here.
find_package(ZLIB REQUIRED)
find_path(TARN_JSON_C_INCLUDE_DIR json-c/json.h REQUIRED)
find_library(TARN_JSON_C_LIBRARY json-c REQUIRED)

# The trace reader stands alone, for other programs to link.
add_library(tarn_trace STATIC trace.c)
target_include_directories(tarn_trace PUBLIC .)
target_link_libraries(tarn_trace PRIVATE ZLIB::ZLIB)

# Shared with the tarn command.
add_library(tarn_support STATIC json_fields.c support.c)
target_include_directories(tarn_support PUBLIC .)
target_include_directories(tarn_support SYSTEM PUBLIC ${TARN_JSON_C_INCLUDE_DIR})
target_link_libraries(tarn_support PUBLIC ${TARN_JSON_C_LIBRARY} m)

if(NOT TARN_BUILD_BENCHMARK)
    return()
endif()

tarn_language(CXX)
add_executable(tarn-bench
    contest.c main.c options.c plan.c report_json.c report_table.c stand_in.c trace_set.c worker.c
    contenders/allocator.c contenders/contender.c contenders/cuda.c contenders/malloc.c
    contenders/plugin.c contenders/regions.c contenders/tarn.c contenders/umf.c
    contenders/containers.cpp workloads/calls.c workloads/churn.c workloads/lookup.c
    workloads/pools.c workloads/repeat.c workloads/replay.c workloads/timing.c)
target_link_libraries(tarn-bench PRIVATE tarn tarn_support tarn_trace Threads::Threads
    ${CMAKE_DL_LIBS})
# For pool=jemalloc. That library exports nothing, so the jemalloc peer is still the installed one.
target_link_libraries(tarn-bench PRIVATE $<TARGET_NAME_IF_EXISTS:tarn_jemalloc>)
target_compile_definitions(tarn-bench PRIVATE TARN_SONAME="$<TARGET_SONAME_FILE_NAME:tarn>")
# Otherwise where the linker happens to put a timed loop moves a lookup by half a nanosecond.
target_compile_options(tarn-bench PRIVATE -falign-loops=64)
if(TARN_HAS_CUDA)
    target_include_directories(tarn-bench SYSTEM PRIVATE ${TARN_CUDA_INCLUDE_DIR})
    target_compile_definitions(tarn-bench PRIVATE TARN_HAS_CUDA)
endif()

# It loads Tarn itself, so it must not be linked to it.
add_executable(tarn-bench-first first_call.c)
add_dependencies(tarn-bench-first tarn)
target_include_directories(tarn-bench-first PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tarn-bench-first PRIVATE TARN_SONAME="$<TARGET_SONAME_FILE_NAME:tarn>")
target_link_libraries(tarn-bench-first PRIVATE tarn_support ${CMAKE_DL_LIBS})
set_target_properties(tarn-bench-first PROPERTIES BUILD_RPATH "$ORIGIN/../lib")

if(TARN_HAS_CUDA)
    add_executable(tarn-bench-placement placement.c)
    target_include_directories(tarn-bench-placement SYSTEM PRIVATE ${TARN_CUDA_INCLUDE_DIR})
    target_link_libraries(tarn-bench-placement PRIVATE tarn tarn_support ${CMAKE_DL_LIBS})
endif()

file(RELATIVE_PATH bin_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
target_compile_definitions(tarn-bench PRIVATE INSTALLED_TRACES="${bin_to_data}/tarn/traces"
    BUILT_TRACES="../share/tarn/traces")
file(COPY traces DESTINATION ${PROJECT_BINARY_DIR}/share/tarn)

tarn_run_path(tarn-bench ${program_run_path})
install(TARGETS tarn-bench)
install(DIRECTORY traces DESTINATION ${CMAKE_INSTALL_DATADIR}/tarn)
install(FILES peer.h DESTINATION ${CMAKE_INSTALL_DATADIR}/tarn)
install(DIRECTORY peers DESTINATION ${CMAKE_INSTALL_DATADIR}/tarn USE_SOURCE_PERMISSIONS)

if(TARN_TESTS)
    find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
    add_library(bench-test-peer MODULE test/peer.c)
    target_include_directories(bench-test-peer PRIVATE .)
    set(suites Traces Reports Peers)
    if(TARN_HAS_CUDA)
        list(APPEND suites Cuda)
    endif()
    foreach(suite ${suites})
        string(TOLOWER bench-${suite} name)
        add_test(NAME ${name}
            COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test/test_command.py ${suite})
        set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
            "TARN_BENCH=$<TARGET_FILE:tarn-bench>;TEST_PEER=$<TARGET_FILE:bench-test-peer>")
    endforeach()
    if(TARN_HAS_CUDA)
        set_property(TEST bench-cuda APPEND PROPERTY ENVIRONMENT
            LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_cuda>)
    endif()
endif()
