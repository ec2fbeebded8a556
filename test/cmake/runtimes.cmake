# Intel's runtime on the fake driver: its newer loader, and its adapters on the drop-in libumf.so.1.
if(NOT TARN_HAS_LEVEL_ZERO)
    return()
endif()

# Only this prefix is searched: Intel's adapters need the loader and C++ library that lie beside them.
set(TARN_INTEL_RUNTIME ${PROJECT_SOURCE_DIR}/.deps/intel CACHE PATH
    "Where intel-sycl-rt and level-zero are installed, for the tests")
set(intel_loader ${TARN_INTEL_RUNTIME}/lib/libur_loader.so)

# Sharing virtual memory needs a newer loader than Debian's.
if(EXISTS ${TARN_INTEL_RUNTIME}/lib/libze_loader.so.1)
    add_test(NAME fake-level_zero-ipc-range COMMAND test-ipc --spec level_zero:0,growth=range)
    set_tests_properties(fake-level_zero-ipc-range PROPERTIES TIMEOUT 300
        ENVIRONMENT LD_LIBRARY_PATH=${TARN_INTEL_RUNTIME}/lib)
endif()

if(NOT TARN_BUILD_UMF)
    return()
endif()
if(NOT EXISTS ${intel_loader} OR NOT EXISTS ${TARN_INTEL_RUNTIME}/include/ur_api.h)
    foreach(version v1 v2)
        tarn_test(umf-runtimes-${version} sh -c
            "echo \"Intel's runtime is not in TARN_INTEL_RUNTIME\" && exit 77")
    endforeach()
    return()
endif()

tarn_test_program(umf-runtimes tarn ${PROJECT_SOURCE_DIR}/adapters/umf/tests/runtimes.c)
target_include_directories(test-umf-runtimes SYSTEM PRIVATE ${TARN_INTEL_RUNTIME}/include)
target_link_libraries(test-umf-runtimes PRIVATE ${intel_loader})
add_dependencies(test-umf-runtimes tarn_umf fake_level_zero)

function(tarn_runtime_test version adapter)
    add_test(NAME umf-runtimes-${version} COMMAND test-umf-runtimes --spec level_zero:0)
    set(environment ${fake_level_zero_environment}
        LD_PRELOAD=$<TARGET_FILE:tarn_umf>
        UR_ADAPTERS_FORCE_LOAD=${TARN_INTEL_RUNTIME}/lib/libur_adapter_${adapter}.so.0)
    set_tests_properties(umf-runtimes-${version} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()
tarn_runtime_test(v1 level_zero)
tarn_runtime_test(v2 level_zero_v2)
