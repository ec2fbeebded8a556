# IPC between two processes, on host memory, a file and each vendor's GPU.
tarn_test_program(ipc-exporter tarn ipc/exporter.c ipc/protocol.c)
tarn_test_program(ipc tarn ipc/cache.c ipc/devices.c ipc/handles.c ipc/processes.c ipc/protocol.c
    ipc/remote.c)
add_dependencies(test-ipc test-ipc-exporter)

foreach(settings mapping=shared mapping=shared,pool=proxy file=.)
    tarn_test(ipc-${settings} test-ipc --spec host,${settings})
endforeach()

if(TARN_HAS_CUDA)
    tarn_gpu_test(cuda ipc-regions test-ipc --spec cuda:0,growth=regions)
    tarn_gpu_test(cuda ipc-range test-ipc --spec cuda:0,growth=range)
endif()
if(TARN_HAS_HIP)
    tarn_hip_test(ipc-regions test-ipc --spec hip:0,growth=regions)
    tarn_fake_hip_test(7 on ipc-range test-ipc --spec hip:0,growth=range)
endif()
if(TARN_HAS_LEVEL_ZERO)
    tarn_gpu_test(level_zero ipc-regions test-ipc --spec level_zero:0,growth=regions)
endif()
