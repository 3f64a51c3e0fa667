# The relay is a program of its own. The launcher links its bytes, and none of its libraries.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(execgate_relay ${sources})
expose_folder(execgate_relay launcher/relay/program)
target_link_libraries(execgate_relay PRIVATE launcher_relay_protocol engine_http ${LIBCARES} ${LIBSSL} ${LIBCRYPTO})
# The c-ares of Debian 12 lacks the calls that newer ones recommend.
target_compile_definitions(execgate_relay PRIVATE CARES_NO_DEPRECATED BOOST_ASIO_DISABLE_THREADS)
if(EXECGATE_SANITIZE)
  target_compile_definitions(execgate_relay PRIVATE EXECGATE_SANITIZED)
else()
  target_link_options(execgate_relay PRIVATE -s)
endif()
link_statically(execgate_relay)

set(program ${CMAKE_CURRENT_BINARY_DIR}/execgate_relay)
configure_file(image.c.in image.c @ONLY)
add_library(relay_image STATIC ${CMAKE_CURRENT_BINARY_DIR}/image.c)
add_dependencies(relay_image execgate_relay)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/image.c PROPERTIES OBJECT_DEPENDS ${program})
