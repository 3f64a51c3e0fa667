# The library names no C library and no symbol version, so it takes its few functions from whichever one the
# program has loaded: glibc of any age, or musl. Sanitizers and fortified calls would tie it to one.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
set(CMAKE_UNITY_BUILD OFF)
add_compile_options(-O2 -fno-sanitize=all -U_FORTIFY_SOURCE -fvisibility=hidden)

include_directories(${PROJECT_SOURCE_DIR})
add_library(shim_client OBJECT client.c exec.c)
add_library(shim MODULE addrinfo_hooks.c exec_hooks.c hostent_hooks.c look_up.c shell_hooks.c socket_hooks.c
                        spawn_actions.c spawn_hooks.c $<TARGET_OBJECTS:shim_client>)
target_link_options(shim PRIVATE -nostdlib -s
                    LINKER:--gc-sections,-Bsymbolic,-z,relro,-z,now,-z,noexecstack,-z,noseparate-code)

# What the launcher links: the library's bytes, and the client with which its child starts the root command.
set(library ${CMAKE_CURRENT_BINARY_DIR}/libshim.so)
configure_file(image.c.in image.c @ONLY)
add_library(shim_image STATIC ${CMAKE_CURRENT_BINARY_DIR}/image.c $<TARGET_OBJECTS:shim_client>)
add_dependencies(shim_image shim)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/image.c PROPERTIES OBJECT_DEPENDS ${library})
expose_folder(shim_image shim)
