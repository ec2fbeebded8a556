# The tarn command.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tarn-command ${sources})
set_target_properties(tarn-command PROPERTIES OUTPUT_NAME tarn)
target_link_libraries(tarn-command PRIVATE tarn tarn_support tarn_trace
    $<TARGET_NAME_IF_EXISTS:tarn_jemalloc>)
install(TARGETS tarn-command)
