# Recording, and memory checkers.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(with_fake_cuda LD_LIBRARY_PATH=${test_libraries}/cuda)

if(TARGET tarn_trace)
    configure_file(observe/version-1.trace ${test_libraries} COPYONLY)
    tarn_test_program(recording "tarn;tarn_trace" observe/recording.c)
    tarn_test(recording test-recording)
    set_tests_properties(recording PROPERTIES ENVIRONMENT ${with_fake_cuda})
endif()

if(TARGET tarn-bench AND TARN_BUILD_MALLOC AND NOT TARN_SANITIZE)
    tarn_test(recorded-program ${CMAKE_CURRENT_SOURCE_DIR}/observe/recorded-program.sh
        $<TARGET_FILE:tarn_malloc> $<TARGET_FILE:tarn-bench>)
endif()

# Runs a suite of test_checkers.py on checked.c, built with the further arguments as its flags.
function(tarn_checker_test suite)
    string(TOLOWER checked-${suite} name)
    add_executable(test-${name} observe/checked.c)
    target_compile_options(test-${name} PRIVATE -O0 -gdwarf-4 ${ARGN})
    target_link_options(test-${name} PRIVATE ${ARGN})
    target_link_libraries(test-${name} PRIVATE tarn)
    tarn_test(${name} Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/observe/test_checkers.py
        ${suite})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT CHECKED=$<TARGET_FILE:test-${name}>)
    if(TARN_HAS_CUDA)
        set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GPU=cuda:0 ${with_fake_cuda})
    endif()
endfunction()

if(NOT TARN_SANITIZE MATCHES thread AND NOT CMAKE_CROSSCOMPILING)
    tarn_checker_test(Asan -fsanitize=address)
endif()
if(TARN_HAS_VALGRIND AND NOT TARN_SANITIZE)
    tarn_checker_test(Valgrind)
endif()

if(TARN_HAS_CUDA)
    tarn_test_program(gpu-exact tarn observe/exact.c)
    tarn_gpu_test(cuda exact test-gpu-exact --spec cuda:0)
    tarn_test_program(gpu-device_misuse tarn observe/device_misuse.c)
    tarn_test(real-cuda-compute-sanitizer ${CMAKE_CURRENT_SOURCE_DIR}/observe/compute-sanitizer.sh
        $<TARGET_FILE:test-gpu-device_misuse>)
endif()
