include(GNUInstallDirs)

file(GLOB generator_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/packaging/manuals/*.cpp)
add_executable(generate_manuals ${generator_sources})
target_link_libraries(generate_manuals PRIVATE launcher_cli)
expose_folder(generate_manuals packaging/manuals)
set(manuals ${PROJECT_BINARY_DIR}/manuals)
add_custom_command(OUTPUT ${manuals}/execgate.bash DEPENDS generate_manuals
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${manuals}
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${manuals}/man1
                   COMMAND generate_manuals ${manuals})
add_custom_target(manuals ALL DEPENDS ${manuals}/execgate.bash)

install(TARGETS execgate)
install(DIRECTORY ${manuals}/man1 TYPE MAN)
install(FILES ${manuals}/execgate.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME execgate)
install(FILES packaging/policy.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/execgate)
install(FILES packaging/apparmor/execgate DESTINATION ${CMAKE_INSTALL_DATADIR}/execgate/apparmor)
install(FILES LICENSE THIRD-PARTY-NOTICES.md packaging/LGPL-2.1 TYPE DOC)
install(FILES README.md SECURITY.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# Debian's zsh has another folder for what is installed under /usr, and the prefix is only known at install time.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version OR CMAKE_INSTALL_PREFIX MATCHES /DEB/.*/usr$)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${manuals}/_execgate\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")

string(REPLACE x86_64 amd64 architecture ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 architecture ${architecture})
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_PACKAGE_FILE_NAME execgate-${PROJECT_VERSION}-linux-${architecture})
set(CPACK_PACKAGE_CONTACT "The execgate project <execgate@example.com>" CACHE STRING "The maintainer of the .deb")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian/stage.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${architecture})
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/apparmor/postinst
                                       ${PROJECT_SOURCE_DIR}/packaging/apparmor/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "One static binary that starts a command and allows, denies or asks about
what it and its descendants do, through seccomp and Landlock.
It needs no daemon and no root.")
include(CPack)
