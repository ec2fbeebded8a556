tarn_vendor(hip hip/hip_runtime_api.h
    HINTS ENV ROCM_PATH ENV HIP_PATH
    PATHS /opt/rocm
    PATH_SUFFIXES include)
