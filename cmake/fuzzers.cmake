# With Clang and EXECGATE_SANITIZE=fuzzer-no-link,address,undefined, each file in tests/fuzz is a libFuzzer program.
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*_fuzz.cpp)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE launcher_terminal launcher_relay_protocol engine_http engine_export engine_learn)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  add_dependencies(fuzzers ${name})
endforeach()
# The one file of the gates that is fuzzed, which spares building the rest of them and the relay.
target_sources(shim_message_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/launcher/gates/preload/shim_message.cpp)
