# Links a program as one static, position-independent file. Sanitizers rule that out.
include(CheckCSourceCompiles)
function(link_statically target)
  if(EXECGATE_SANITIZE)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/launcher/link/sanitizer_reports.c)
    return()
  endif()
  # Static glibc would load the host's libraries for these. Libraries mention them; execgate must not.
  set(wrapped getaddrinfo gethostbyname getservbyname_r getservbyport_r dlopen)
  list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/launcher/link/no_host_libraries.c)
  target_link_options(${target} PRIVATE -static-pie LINKER:--fatal-warnings ${wrapped})

  # glibc reads packed relocations from 2.36 on.
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
  check_c_source_compiles("#include <elf.h>\nint main(void) { return DT_RELR; }" HAVE_PACKED_RELOCATIONS)
  if(HAVE_PACKED_RELOCATIONS)
    target_link_options(${target} PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endfunction()
