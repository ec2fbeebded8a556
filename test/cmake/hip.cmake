if(NOT TARN_HAS_HIP)
    return()
endif()

target_sources(test_support PRIVATE support/hip_driver.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(test_support SYSTEM PUBLIC ${TARN_HIP_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC TARN_HAS_HIP)

function(tarn_hip_stand_in target source folder major)
    add_library(${target} SHARED ${source})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.${major}
        LIBRARY_OUTPUT_DIRECTORY ${test_libraries}/${folder})
    target_include_directories(${target} SYSTEM PRIVATE ${TARN_HIP_INCLUDE_DIR})
    target_link_libraries(${target} PRIVATE Threads::Threads)
    target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

foreach(major 5 6 7)
    tarn_hip_stand_in(fake_hip${major} "fakes/hip.c;fakes/hip_sharing.c" hip ${major})
    target_include_directories(fake_hip${major} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(fake_hip${major} PRIVATE FAKE_ROCM=${major})
    target_link_libraries(fake_hip${major} PRIVATE fake_gpu)
endforeach()

# Runs a command on the fake of one ROCm release, with virtual memory or without.
function(tarn_fake_hip_test major virtual_memory name)
    add_test(NAME fake-hip${major}-${name} COMMAND ${ARGN})
    set(environment LD_LIBRARY_PATH=${test_libraries}/hip TARN_TEST_ROCM=${major}
        TARN_CONF=hip_virtual_memory=${virtual_memory})
    set_tests_properties(fake-hip${major}-${name} PROPERTIES TIMEOUT 300
        ENVIRONMENT "${environment}")
endfunction()

# Everything runs on ROCm 7 with virtual memory, and on the real runtime as it is by default.
function(tarn_hip_test name)
    tarn_fake_hip_test(7 1 ${name} ${ARGN})
    tarn_test(real-hip-${name} ${ARGN})
endfunction()

tarn_test_program(gpu-hip_contexts tarn gpu/hip_contexts.c)
foreach(name ${gpu_programs} hip_contexts)
    tarn_hip_test(${name} test-gpu-${name} --spec hip:0)
endforeach()
foreach(settings ${gpu_settings})
    tarn_hip_test(conformance-${settings} test-conformance --spec hip:0,${settings})
endforeach()

# The older releases differ in their errors and captures. These runs have the default growth.
foreach(major 5 6)
    foreach(name hip_contexts capture)
        tarn_fake_hip_test(${major} 0 ${name} test-gpu-${name} --spec hip:0)
    endforeach()
    tarn_fake_hip_test(${major} 0 conformance test-conformance --spec hip:0)
endforeach()

# HIP on an NVIDIA GPU. Its source reconciles one pair of versions: HIP 5's headers and CUDA 13.
set(cuda_root ${TARN_CUDA_INCLUDE_DIR}/..)
if(NOT TARN_HAS_CUDA OR TARN_SANITIZE OR NOT EXISTS ${cuda_root}/lib64/stubs/libcuda.so
        OR NOT EXISTS ${cuda_root}/lib64/libcudart.so.13
        OR NOT EXISTS ${TARN_HIP_INCLUDE_DIR}/hip/nvidia_detail)
    return()
endif()
file(STRINGS ${TARN_HIP_INCLUDE_DIR}/hip/hip_version.h is_hip_5 REGEX "HIP_VERSION_MAJOR 5$")
if(is_hip_5)
    tarn_hip_stand_in(hip_on_nvidia fakes/hip_on_nvidia.c hip-on-nvidia 7)
    target_include_directories(hip_on_nvidia SYSTEM PRIVATE ${TARN_CUDA_INCLUDE_DIR})
    target_link_libraries(hip_on_nvidia PRIVATE ${cuda_root}/lib64/libcudart_static.a
        ${cuda_root}/lib64/stubs/libcuda.so ${CMAKE_DL_LIBS} rt)
    target_link_options(hip_on_nvidia PRIVATE LINKER:--no-undefined)
    # A run path to the stub would hide the real driver.
    set_target_properties(hip_on_nvidia PROPERTIES SKIP_BUILD_RPATH ON)

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fakes/hip_on_nvidia.c)
    file(STRINGS fakes/hip_on_nvidia.c exports REGEX "^(FORWARD|TO_[A-Z]+|EXPORT)\\(")
    list(TRANSFORM exports REPLACE "^(FORWARD\\(|TO_[A-Z]+\\(|EXPORT\\([^,]*, )([A-Za-z0-9]+).*"
        "LINKER:--defsym=\\2=shim_\\2")
    target_link_options(hip_on_nvidia PRIVATE ${exports})
endif()
