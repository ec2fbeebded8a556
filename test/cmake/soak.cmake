# A moment of the soak. Give test-soak --seconds and --threads for a real one.
tarn_test_program(soak "tarn;$<TARGET_NAME_IF_EXISTS:tarn::jemalloc>" soak/soak.c soak/work.c)
tarn_test(soak test-soak)
if(TARN_HAS_CUDA)
    tarn_gpu_test(cuda soak test-soak --spec cuda:0)
endif()
