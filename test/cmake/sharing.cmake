# Memory that other libraries, devices and processes use, on each vendor that was built.
tarn_test_program(gpu-driver_table tarn_objects gpu/driver_table.c)
tarn_test_program(gpu-foreign tarn gpu/foreign.c)
tarn_test_program(gpu-peers tarn gpu/peers.c)

foreach(name driver_table foreign peers)
    if(TARN_HAS_CUDA)
        tarn_gpu_test(cuda ${name} test-gpu-${name} --spec cuda:0)
    endif()
    if(TARN_HAS_HIP)
        tarn_hip_test(${name} test-gpu-${name} --spec hip:0)
        tarn_fake_hip_test(5 0 ${name} test-gpu-${name} --spec hip:0)
    endif()
    if(TARN_HAS_LEVEL_ZERO)
        tarn_gpu_test(level_zero ${name} test-gpu-${name} --spec level_zero:0)
    endif()
endforeach()

if(TARN_HAS_CUDA AND TARN_HAS_HIP)
    add_test(NAME fake-two-vendors COMMAND test-gpu-foreign copies_cross_between_vendors)
    set_tests_properties(fake-two-vendors PROPERTIES
        ENVIRONMENT LD_LIBRARY_PATH=${test_libraries}/cuda:${test_libraries}/hip)
endif()

# The interpreter cannot load a sanitized library.
if(TARN_HAS_CUDA AND NOT TARN_SANITIZE)
    tarn_test(real-cuda-wrap_torch python3 ${CMAKE_CURRENT_SOURCE_DIR}/gpu/wrap_torch.py
        $<TARGET_FILE:tarn>)
endif()
