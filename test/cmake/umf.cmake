if(TARN_BUILD_UMF)
    include(${PROJECT_SOURCE_DIR}/adapters/umf/tests/tests.cmake)
endif()
