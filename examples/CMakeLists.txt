# Every example is built, and run by the tests.
function(tarn_example name source)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE tarn::tarn)
    if(TARN_TESTS)
        add_test(NAME example.${name} COMMAND example-${name})
    endif()
endfunction()

tarn_example(first first.c)
