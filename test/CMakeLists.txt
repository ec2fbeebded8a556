# The test programs. Each lands in bin/ as test-NAME.

# Linked statically where possible, so that a copied build tree runs on a machine without CUnit.
find_library(TARN_CUNIT_LIBRARY NAMES libcunit.a cunit REQUIRED)
find_path(TARN_CUNIT_INCLUDE_DIR CUnit/CUnit.h REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
list(FILTER support_sources EXCLUDE REGEX "_driver\\.c$")
add_library(test_support STATIC ${support_sources})
set_target_properties(test_support PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(test_support SYSTEM PRIVATE ${TARN_CUNIT_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC ${TARN_CUNIT_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
if(TARN_SANITIZE)
    target_compile_definitions(test_support PUBLIC TEST_SANITIZED)
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR)
    target_compile_definitions(test_support PUBLIC TEST_EMULATED)
endif()

# Libraries that only tests load stay off every search path.
set(test_libraries ${PROJECT_BINARY_DIR}/lib/test)

function(tarn_test_program name library)
    add_executable(test-${name} ${ARGN})
    target_link_libraries(test-${name} PRIVATE test_support ${library})
endfunction()

function(tarn_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# Runs a command on a vendor's fake driver, where a skip would be a failure, and on its real one.
function(tarn_gpu_test vendor name)
    add_test(NAME fake-${vendor}-${name} COMMAND ${ARGN})
    set_tests_properties(fake-${vendor}-${name} PROPERTIES TIMEOUT 300
        ENVIRONMENT LD_LIBRARY_PATH=${test_libraries}/${vendor})
    tarn_test(real-${vendor}-${name} ${ARGN})
endfunction()

file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.c)
foreach(source ${internal_sources})
    cmake_path(GET source STEM name)
    tarn_test_program(internal-${name} tarn_objects ${source})
    tarn_test(internal-${name} test-internal-${name})
endforeach()

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
foreach(source ${api_sources})
    cmake_path(GET source STEM name)
    tarn_test_program(${name} tarn ${source})
    tarn_test(${name} test-${name})
endforeach()

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
tarn_test_program(conformance tarn ${conformance_sources} ../benchmark/stand_in.c)
target_include_directories(test-conformance PRIVATE ${PROJECT_SOURCE_DIR})
foreach(spec host host,growth=regions host,pool=proxy fixed inaccessible unreserving
        unreserving,pool=proxy)
    tarn_test(conformance-${spec} test-conformance --spec ${spec})
endforeach()

tarn_test_program(plugins tarn plugins/loader.c)
tarn_test(plugins test-plugins)
foreach(plugin plugin-one plugin-two)
    add_library(${plugin} MODULE plugins/plugin.c)
    set_target_properties(${plugin} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${test_libraries})
    target_link_libraries(${plugin} PRIVATE tarn)
    add_dependencies(test-plugins ${plugin})
endforeach()

get_directory_property(core_tests TESTS)

# These take any vendor's device as their spec.
set(gpu_programs shortage memory streams capture stream_model)
foreach(name ${gpu_programs})
    tarn_test_program(gpu-${name} tarn gpu/${name}.c)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS conformance/gpu-settings.txt)
file(STRINGS conformance/gpu-settings.txt gpu_settings)
if(NOT TARGET tarn_jemalloc)
    list(FILTER gpu_settings EXCLUDE REGEX jemalloc)
endif()

add_library(fake_gpu OBJECT fakes/model.c fakes/memory.c fakes/queue.c fakes/stream.c
    fakes/sharing.c support/ranges.c)
target_include_directories(fake_gpu PUBLIC .)

# Each vendor's fake driver and tests, and those of the optional libraries.
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part ${parts})
    include(${part})
endforeach()

# What runs under an emulator: the core, and whatever else deals in pages.
set_property(TEST ${core_tests} conformance-file conformance-host,mapping=shared ipc-mapping=shared
    PROPERTY LABELS core)

include(packaging/tests.cmake)
