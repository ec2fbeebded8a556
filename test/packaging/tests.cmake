# Tests of what this build installs. scripts/test-packages has those that compile Tarn again.
# A sanitizer adds symbols and a run-time library of its own.
if(TARN_SANITIZE)
    return()
endif()
tarn_test(symbols ${CMAKE_CURRENT_LIST_DIR}/symbols.sh $<TARGET_FILE:tarn>
    $<TARGET_FILE:tarn_static> ${PROJECT_SOURCE_DIR}/include)
if(CMAKE_CROSSCOMPILING)
    return()
endif()
tarn_test(headers ${CMAKE_CURRENT_LIST_DIR}/headers.sh ${CMAKE_C_COMPILER}
    ${PROJECT_SOURCE_DIR}/include)
tarn_test(run-paths ${CMAKE_CURRENT_LIST_DIR}/run-paths.sh ${PROJECT_BINARY_DIR})
tarn_test(layers ${CMAKE_CURRENT_LIST_DIR}/layers.sh ${PROJECT_SOURCE_DIR})

# The installed files whose names users rely on, of the parts that are built.
set(lib ${CMAKE_INSTALL_LIBDIR})
set(fixed_names ${lib}/libtarn.so ${lib}/libtarn.a ${lib}/pkgconfig/tarn.pc
    ${lib}/cmake/tarn/tarnConfig.cmake
    $<$<TARGET_EXISTS:tarn_jemalloc>:${lib}/libtarn_jemalloc.so>
    $<$<TARGET_EXISTS:tarn_malloc>:${lib}/libtarn_malloc.so>
    $<$<TARGET_EXISTS:tarn_umf>:${lib}/tarn/libumf.so.1>
    $<$<TARGET_EXISTS:tarn-command>:${CMAKE_INSTALL_BINDIR}/tarn>
    $<$<TARGET_EXISTS:tarn-bench>:${CMAKE_INSTALL_BINDIR}/tarn-bench>)
list(JOIN fixed_names " " fixed_names)
set(environment CC=${CMAKE_C_COMPILER} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
    LIBDIR=${lib} "FIXED_NAMES=${fixed_names}")

tarn_test(install ${CMAKE_CURRENT_LIST_DIR}/install.sh ${PROJECT_BINARY_DIR})
tarn_test(debian-package ${CMAKE_CURRENT_LIST_DIR}/debian-package.sh ${PROJECT_BINARY_DIR})
# Both write the build's install manifest.
set_tests_properties(install debian-package PROPERTIES ENVIRONMENT "${environment}"
    RESOURCE_LOCK install_manifest)
