# The tarn command.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tarn-command ${sources})
set_target_properties(tarn-command PROPERTIES OUTPUT_NAME tarn)
target_link_libraries(tarn-command PRIVATE tarn tarn_support tarn_trace
    $<TARGET_NAME_IF_EXISTS:tarn_jemalloc>)
# The report reads specs of devices that are absent, with the library's own rules for text.
target_sources(tarn-command PRIVATE ${PROJECT_SOURCE_DIR}/src/base/text.c)
target_include_directories(tarn-command PRIVATE ${PROJECT_SOURCE_DIR}/src)
install(TARGETS tarn-command)
