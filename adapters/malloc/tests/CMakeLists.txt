# The tests of libtarn_malloc. Each preloads it, as a user would.
tarn_language(CXX)
set(library $<TARGET_FILE:tarn_malloc>)
add_compile_options(-fno-builtin)

function(malloc_test name preload settings)
    tarn_test(malloc-${name} ${ARGN})
    set_tests_properties(malloc-${name} PROPERTIES FAIL_REGULAR_EXPRESSION "tarn: "
        ENVIRONMENT "LD_PRELOAD=${preload};TARN_CONF=${settings}")
endfunction()

add_library(malloc-early SHARED early.c)
add_library(malloc-plugin MODULE plugin.cpp)
set_target_properties(malloc-early malloc-plugin PROPERTIES PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/test)

# The loader starts the last library first.
tarn_test_program(malloc-family "tarn;malloc-early" family.c)
malloc_test(family ${library} "" test-malloc-family)
foreach(setting threshold=4K mapping=shared growth=regions nodes=all file=/tmp)
    string(REGEX MATCH "^[a-z]+" key ${setting})
    malloc_test(family-${key} ${library} malloc.${setting} test-malloc-family)
endforeach()
if(TARGET tarn_jemalloc)
    malloc_test(family-jemalloc $<TARGET_FILE:tarn_jemalloc>:${library} malloc.pool=jemalloc
        test-malloc-family)
endif()

tarn_test_program(malloc-defaults tarn defaults.c)
add_dependencies(test-malloc-defaults malloc-plugin)
malloc_test(defaults ${library} "" test-malloc-defaults)
set_property(TEST malloc-family malloc-defaults PROPERTY LABELS core)

foreach(name operators replaced-operators)
    tarn_test_program(malloc-${name} tarn operators.cpp)
    malloc_test(${name} ${library} malloc.limit=64M test-malloc-${name})
endforeach()
target_compile_definitions(test-malloc-replaced-operators PRIVATE REPLACES_ALIGNED_PAIR)

add_executable(test-malloc-settings settings.c)
target_link_libraries(test-malloc-settings PRIVATE tarn)
tarn_test(malloc-settings ${CMAKE_CURRENT_SOURCE_DIR}/settings.sh ${library}
    $<TARGET_FILE:test-malloc-settings>)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(names python3 git sort cc)
set(programs ${Python3_EXECUTABLE} git sort ${CMAKE_C_COMPILER})
foreach(name program IN ZIP_LISTS names programs)
    tarn_test(malloc-same-output-${name} ${CMAKE_CURRENT_SOURCE_DIR}/same-output.sh ${library}
        ${name} ${program} ${PROJECT_SOURCE_DIR})
endforeach()

if(TARN_HAS_CUDA)
    malloc_test(fake-cuda-streams ${library} "" test-gpu-streams --spec cuda:0)
    set_property(TEST malloc-fake-cuda-streams APPEND PROPERTY ENVIRONMENT
        LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib/test/cuda)
endif()
