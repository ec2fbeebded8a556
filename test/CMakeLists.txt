# The test programs. Each lands in bin/ as test-NAME.

# Linked statically where possible, so that a copied build tree runs on a machine without CUnit.
find_library(TARN_CUNIT_LIBRARY NAMES libcunit.a cunit REQUIRED)
find_path(TARN_CUNIT_INCLUDE_DIR CUnit/CUnit.h REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
set_target_properties(test_support PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(test_support SYSTEM PRIVATE ${TARN_CUNIT_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC ${TARN_CUNIT_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

function(tarn_test_program name library)
    add_executable(test-${name} ${ARGN})
    target_link_libraries(test-${name} PRIVATE test_support ${library})
endfunction()

function(tarn_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.c)
foreach(source ${internal_sources})
    cmake_path(GET source STEM name)
    tarn_test_program(internal-${name} tarn_objects ${source})
    tarn_test(internal-${name} test-internal-${name})
endforeach()
