# The drop-in's own tests. Those that compare it with UMF skip where that is not installed.
set(umf_tests ${CMAKE_CURRENT_LIST_DIR})
set(TARN_UMF_PREFIX ${PROJECT_SOURCE_DIR}/.deps/intel CACHE PATH
    "Where UMF's headers and library are installed, for the tests")

function(tarn_umf_test_program name)
    list(TRANSFORM ARGN PREPEND ${umf_tests}/)
    tarn_test_program(${name} tarn ${ARGN})
    target_include_directories(test-${name} PRIVATE ${umf_tests}/..)
    target_link_libraries(test-${name} PRIVATE tarn_umf)
endfunction()

tarn_umf_test_program(umf support.c ctl.c files.c host.c memspaces.c messages.c numa.c pools.c
    providers.c sharing.c tables.c)
tarn_test(umf test-umf)
if(TARN_BUILD_MALLOC AND NOT TARN_SANITIZE)
    tarn_test(umf-on-malloc test-umf the_log_can_move_to_another_file)
    set_tests_properties(umf-on-malloc PROPERTIES
        ENVIRONMENT "LD_PRELOAD=$<TARGET_FILE:tarn_malloc>;TARN_CONF=malloc.pool=proxy")
endif()
tarn_umf_test_program(umf-gpu support.c gpu.c)
if(TARN_HAS_CUDA)
    tarn_gpu_test(cuda umf test-umf-gpu --spec cuda:0)
endif()
if(TARN_HAS_LEVEL_ZERO)
    tarn_gpu_test(level_zero umf test-umf-gpu --spec level_zero:0)
endif()

tarn_test(umf-library ${umf_tests}/exports.sh $<TARGET_FILE:tarn_umf>)
tarn_test(umf-exports ${umf_tests}/exports.sh $<TARGET_FILE:tarn_umf>
    ${TARN_UMF_PREFIX}/lib/libumf.so.1)
if(EXISTS ${TARN_UMF_PREFIX}/include/umf.h)
    tarn_umf_test_program(umf-declarations declarations.c packaged.c)
    target_include_directories(test-umf-declarations SYSTEM PRIVATE ${TARN_UMF_PREFIX}/include)
    tarn_test(umf-declarations test-umf-declarations)
else()
    tarn_test(umf-declarations sh -c "echo 'UMF is not in TARN_UMF_PREFIX' && exit 77")
endif()
