# The manual's examples, links and names.
tarn_language(CXX)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
tarn_test(manual ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/docs/test_manual.py)
