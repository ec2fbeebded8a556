# tarn report, run as a user runs it.
if(NOT TARGET tarn-command OR NOT TARGET tarn-bench)
    return()
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(report_tests ${CMAKE_COMMAND} -E env TARN=$<TARGET_FILE:tarn-command>
    TARN_BENCH=$<TARGET_FILE:tarn-bench> ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/tools/test_report.py)
tarn_test(report ${report_tests} Pages)
if(TARN_HAS_CUDA)
    tarn_test(fake-cuda-report ${report_tests} Cuda)
    # tarn-bench forks, and jemalloc then holds more locks than ThreadSanitizer can follow.
    set_tests_properties(fake-cuda-report PROPERTIES ENVIRONMENT
        "LD_LIBRARY_PATH=${test_libraries}/cuda;TSAN_OPTIONS=detect_deadlocks=0")
endif()
