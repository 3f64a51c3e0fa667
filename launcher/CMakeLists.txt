add_subdirectory(kernel/filter)

add_layer(base USES engine_base)
add_layer(kernel USES launcher_base engine_commands filter_programs ${LIBCAP} EXCLUDE /kernel/filter/)
add_layer(state USES launcher_kernel engine_policy)
add_layer(decide USES launcher_state)
add_layer(setup USES launcher_state)
add_layer(sandbox USES launcher_setup)
add_layer(relay USES launcher_setup engine_http ${LIBCARES} ${LIBSSL} ${LIBCRYPTO})
add_layer(gates USES launcher_decide launcher_sandbox launcher_relay shim_image)
add_layer(terminal USES launcher_decide)
add_layer(run USES launcher_gates launcher_terminal)
add_layer(cli USES launcher_run engine_learn engine_export EXCLUDE /cli/main.cpp)

# The c-ares of Debian 12 lacks the calls that newer ones recommend.
target_compile_definitions(launcher_relay PRIVATE CARES_NO_DEPRECATED)
target_compile_definitions(launcher_cli PRIVATE EXECGATE_VERSION="${PROJECT_VERSION}")

add_executable(execgate cli/main.cpp)
target_link_libraries(execgate PRIVATE launcher_cli)
set_target_properties(execgate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
link_statically(execgate)
