# Links execgate as one static, position-independent file that starts quickly. Included by launcher/CMakeLists.txt.
function(wrap_symbols source)
  target_sources(execgate PRIVATE link/${source})
  list(TRANSFORM ARGN PREPEND "LINKER:--wrap=")
  target_link_options(execgate PRIVATE ${ARGN})
endfunction()

function(add_linker_script script)
  target_link_options(execgate PRIVATE LINKER:--script=${script})
  set_property(TARGET execgate APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

target_link_options(execgate PRIVATE -static-pie LINKER:--fatal-warnings)
# Static glibc would load the host's libraries for these. Libraries mention them; execgate must not.
wrap_symbols(no_host_libraries.c getaddrinfo gethostbyname getservbyname_r getservbyport_r dlopen)

# glibc reads packed relocations from 2.36 on.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
check_c_source_compiles("#include <elf.h>\nint main(void) { return DT_RELR; }" HAVE_PACKED_RELOCATIONS)
if(HAVE_PACKED_RELOCATIONS)
  target_link_options(execgate PRIVATE LINKER:-z,pack-relative-relocs)
  wrap_symbols(late_openssl.c __libc_start_main OPENSSL_init_crypto OPENSSL_cpuid_setup)
  add_linker_script(${CMAKE_CURRENT_SOURCE_DIR}/link/late_openssl.ld)
endif()

add_linker_script(${CMAKE_CURRENT_SOURCE_DIR}/link/hot_code.ld)
target_link_options(execgate PRIVATE LINKER:-Map=${PROJECT_BINARY_DIR}/execgate.map)
