# The tarn command.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tarn-command ${sources})
set_target_properties(tarn-command PROPERTIES OUTPUT_NAME tarn)
target_link_libraries(tarn-command PRIVATE tarn tarn_support tarn_trace
    $<TARGET_NAME_IF_EXISTS:tarn_jemalloc>)
# The report reads specs of devices that are absent, with the library's own rules for text.
target_sources(tarn-command PRIVATE ${PROJECT_SOURCE_DIR}/src/base/text.c)
target_include_directories(tarn-command PRIVATE ${PROJECT_SOURCE_DIR}/src)
tarn_run_path(tarn-command ${program_run_path})
install(TARGETS tarn-command)

if(TARN_TESTS)
    find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
    # Static, because a set-group-ID copy of it follows no $ORIGIN.
    add_executable(test-leaker test/leaker.c)
    target_link_libraries(test-leaker PRIVATE tarn_static)
    foreach(suite Usage Config Affinity Info Reports)
        string(TOLOWER command-${suite} name)
        add_test(NAME ${name}
            COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test/test_command.py ${suite})
        set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
            "TARN_BUILD=${PROJECT_BINARY_DIR};TARN_SANITIZE=${TARN_SANITIZE}")
    endforeach()
endif()
