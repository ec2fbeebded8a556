# What users add to Tarn: pools of their own on a GPU's streams, and C++ containers.
if(TARN_HAS_CUDA)
    tarn_gpu_test(cuda custom_pools test-custom_pools --spec cuda:0)
endif()

tarn_language(CXX)
tarn_test_program(containers tarn cxx/containers.cpp)
tarn_test(containers test-containers)
