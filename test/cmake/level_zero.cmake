if(NOT TARN_HAS_LEVEL_ZERO)
    return()
endif()

target_sources(test_support PRIVATE support/level_zero_driver.c)
target_include_directories(test_support SYSTEM PUBLIC ${TARN_LEVEL_ZERO_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC TARN_HAS_LEVEL_ZERO)

file(GLOB fake_level_zero_sources CONFIGURE_DEPENDS fakes/level_zero*.c)
add_library(fake_level_zero MODULE ${fake_level_zero_sources})
set_target_properties(fake_level_zero PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${test_libraries}/level_zero)
target_include_directories(fake_level_zero SYSTEM PRIVATE ${TARN_LEVEL_ZERO_INCLUDE_DIR})
target_link_libraries(fake_level_zero PRIVATE fake_gpu Threads::Threads)
target_link_options(fake_level_zero PRIVATE LINKER:-z,nodelete)

# The real loader loads the fake, and checks every call on the way.
set(fake_level_zero_environment
    ZE_ENABLE_ALT_DRIVERS=${test_libraries}/level_zero/libfake_level_zero.so
    ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1)

# Other files add tests on this fake too, so they all get its environment at the end.
function(tarn_point_tests_at_fake_level_zero)
    get_directory_property(tests TESTS)
    list(FILTER tests INCLUDE REGEX "^fake-level_zero-")
    set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT ${fake_level_zero_environment})
endfunction()
cmake_language(DEFER CALL tarn_point_tests_at_fake_level_zero)

foreach(name level_zero_memory level_zero_lists)
    tarn_test_program(gpu-${name} tarn gpu/${name}.c)
endforeach()
foreach(name shortage memory streams stream_model level_zero_memory level_zero_lists)
    tarn_gpu_test(level_zero ${name} test-gpu-${name} --spec level_zero:0)
endforeach()
foreach(settings ${gpu_settings})
    tarn_gpu_test(level_zero conformance-${settings} test-conformance --spec level_zero:0,${settings})
endforeach()
