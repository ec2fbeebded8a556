# Host placement, files and affinity.
file(GLOB topologies CONFIGURE_DEPENDS topologies/*.xml)
foreach(topology ${topologies})
    cmake_path(GET topology FILENAME name)
    configure_file(${topology} ${test_libraries}/topologies/${name} COPYONLY)
endforeach()

foreach(settings nodes=all,huge_pages=transparent numa=split mapping=shared
        mapping=shared,pool=proxy)
    tarn_test(conformance-host,${settings} test-conformance --spec host,${settings})
endforeach()
tarn_test(conformance-file test-conformance --spec host,file=.)
tarn_test(conformance-file,pool=proxy test-conformance --spec host,file=.,pool=proxy)
tarn_test(conformance-named-file ${CMAKE_CURRENT_SOURCE_DIR}/conformance/named-file.sh
    $<TARGET_FILE:test-conformance>)

set(TARN_TOPOLOGIES "$ENV{TARN_TOPOLOGIES}" CACHE PATH
    "A folder of hwloc files of real machines, with the expected answers in its SOURCES.md")
if(TARN_TOPOLOGIES)
    set_tests_properties(real_topologies PROPERTIES ENVIRONMENT TARN_TOPOLOGIES=${TARN_TOPOLOGIES})
endif()

tarn_test_program(gpu-affinity tarn gpu/affinity.c)
if(TARN_HAS_CUDA)
    tarn_gpu_test(cuda affinity test-gpu-affinity --spec cuda:0)
endif()
if(TARN_HAS_HIP)
    tarn_gpu_test(hip affinity test-gpu-affinity --spec hip:0)
endif()
if(TARN_HAS_LEVEL_ZERO)
    tarn_gpu_test(level_zero affinity test-gpu-affinity --spec level_zero:0)
endif()

tarn_test(statistics-pool=proxy test-statistics --spec host,pool=proxy)
