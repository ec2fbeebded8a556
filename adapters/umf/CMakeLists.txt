# libumf.so.1, a drop-in for Intel's Unified Memory Framework. It has a folder of its own, so that
# it shadows nothing by accident.
file(GLOB sources CONFIGURE_DEPENDS *.c pools/*.c providers/*.c)
add_library(tarn_umf SHARED ${sources})
target_include_directories(tarn_umf BEFORE PRIVATE .)
target_include_directories(tarn_umf PRIVATE ${PROJECT_SOURCE_DIR}/src) # for util.h and list.h alone
target_link_libraries(tarn_umf PRIVATE tarn Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tarn_umf PRIVATE -fno-plt -fno-semantic-interposition -falign-functions=64)
# nodelete: Tarn may call its tables and its logger until the process ends.
target_link_options(tarn_umf PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(tarn_umf PROPERTIES OUTPUT_NAME umf SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tarn
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The second is for a copy that replaces UMF's file, with libtarn beside it.
tarn_run_path(tarn_umf $ORIGIN/.. $ORIGIN)
install(TARGETS tarn_umf LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tarn)
