# The MPI example, which the tests run with two ranks that stay on this machine.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
    add_executable(example-mpi mpi.c)
    target_link_libraries(example-mpi PRIVATE tarn::tarn MPI::MPI_C)
endif()
if(NOT TARN_TESTS)
    return()
endif()
if(NOT MPI_C_FOUND OR NOT MPIEXEC_EXECUTABLE)
    add_test(NAME example.mpi COMMAND ${CMAKE_COMMAND} -E echo "MPI is not installed")
    set_tests_properties(example.mpi PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
    return()
endif()

# Open MPI reads these, and other MPIs ignore them. It also leaks at exit, and takes its own locks
# in orders that ThreadSanitizer reports.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
    ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=detect_deadlocks=0)

function(tarn_mpi_test name backend)
    add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
        $<TARGET_FILE:example-mpi> ${backend})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "${mpi_environment};${ARGN}")
endfunction()

tarn_mpi_test(example.mpi host)
if(TARN_HAS_CUDA)
    tarn_mpi_test(example.mpi-fake-cuda cuda LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib/test/cuda)
endif()
