if(NOT TARN_HAS_CUDA)
    return()
endif()

target_sources(test_support PRIVATE support/cuda_driver.c)
target_include_directories(test_support SYSTEM PUBLIC ${TARN_CUDA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC TARN_HAS_CUDA)

# Like a driver's, this library has only its versioned name.
add_library(fake_cuda SHARED fakes/cuda.c fakes/cuda_sharing.c fakes/cuda_streams.c)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${test_libraries}/cuda)
target_include_directories(fake_cuda SYSTEM PRIVATE ${TARN_CUDA_INCLUDE_DIR})
target_link_libraries(fake_cuda PRIVATE fake_gpu Threads::Threads)
target_link_options(fake_cuda PRIVATE LINKER:-z,nodelete)

tarn_test_program(gpu-cuda_contexts tarn gpu/cuda_contexts.c)
tarn_test_program(gpu-cuda_stress tarn gpu/cuda_stress.c)
foreach(name ${gpu_programs} cuda_contexts)
    tarn_gpu_test(cuda ${name} test-gpu-${name} --spec cuda:0)
endforeach()
foreach(settings ${gpu_settings})
    tarn_gpu_test(cuda conformance-${settings} test-conformance --spec cuda:0,${settings})
endforeach()
tarn_test(real-cuda-stress test-gpu-cuda_stress)
set_tests_properties(real-cuda-stress PROPERTIES RUN_SERIAL ON)
