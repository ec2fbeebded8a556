# The Python package: its hook libraries, laid out under python/ in the build tree as pip installs it.
option(TARN_BUILD_PYTHON "Build the Python package's hook libraries" ${PROJECT_IS_TOP_LEVEL})
if(NOT TARN_BUILD_PYTHON)
    return()
endif()
tarn_language(CXX)

set(hook_sources hooks/cupy.c hooks/driver.c hooks/graphs.c hooks/pools.c hooks/torch.c)
add_library(tarn_python SHARED ${hook_sources})
target_link_libraries(tarn_python PRIVATE tarn::tarn Threads::Threads ${CMAKE_DL_LIBS})

# Apart, and loaded only after PyTorch: PyTorch may need a newer libstdc++ than this would bring in.
add_library(tarn_torch MODULE hooks/torch_throw.cpp)
target_link_libraries(tarn_torch PRIVATE tarn_python tarn::tarn)
set_target_properties(tarn_python tarn_torch PROPERTIES CXX_VISIBILITY_PRESET hidden
    INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/tarn)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tarn/*.py)
foreach(module ${modules})
    configure_file(${module} ${PROJECT_BINARY_DIR}/python/${module} COPYONLY)
endforeach()

# A wheel holds no links, so libtarn goes in under its soname. The loader prefers a library of that
# soname that the process already has.
if(SKBUILD)
    install(TARGETS tarn_python tarn_torch LIBRARY DESTINATION tarn COMPONENT python)
    install(PROGRAMS $<TARGET_FILE:tarn> DESTINATION tarn RENAME $<TARGET_SONAME_FILE_NAME:tarn>
        COMPONENT python)
    install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION tarn COMPONENT python)
endif()

if(TARGET fake_cuda)
    # The test needs no exceptions.
    tarn_test_program(python-hooks "tarn;fake_cuda" tests/hooks.c ${hook_sources})
    add_test(NAME python-hooks COMMAND test-python-hooks)

    # The interpreter cannot load a sanitized library.
    if(NOT TARN_SANITIZE)
        find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
        add_test(NAME python-package COMMAND ${CMAKE_COMMAND} -E env
            PYTHONPATH=${PROJECT_BINARY_DIR}/python LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_cuda>
            TARN_LIBRARY=$<TARGET_FILE:tarn>
            ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_package.py)
    endif()
endif()
