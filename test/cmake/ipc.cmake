# IPC between two processes, on host memory, a file and each vendor's GPU.
tarn_test_program(ipc-exporter tarn ipc/exporter.c ipc/protocol.c)
tarn_test_program(ipc tarn ipc/cache.c ipc/handles.c ipc/processes.c ipc/protocol.c ipc/remote.c)
add_dependencies(test-ipc test-ipc-exporter)

foreach(settings mapping=shared mapping=shared,pool=proxy file=.)
    tarn_test(ipc-${settings} test-ipc --spec host,${settings})
endforeach()
