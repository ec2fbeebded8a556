# Every example is built, and run by the tests.
function(tarn_example name source)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE tarn::tarn)
    if(TARN_TESTS)
        add_test(NAME example.${name} COMMAND example-${name})
    endif()
endfunction()

tarn_example(first first.c)
tarn_example(custom_provider custom_provider.c)
tarn_example(custom_pool custom_pool.c)
tarn_example(tuner tuner.c)

include(mpi.cmake)

tarn_language(CXX)
tarn_example(containers containers.cpp)
