add_subdirectory(kernel/filter)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/launcher/(kernel/filter/|cli/main.cpp)")
add_library(launcher STATIC ${sources})
compile_by_folder(launcher)
# The c-ares of Debian 12 lacks the calls that newer ones recommend.
target_compile_definitions(launcher PRIVATE EXECGATE_VERSION="${PROJECT_VERSION}" CARES_NO_DEPRECATED)
target_link_libraries(launcher PUBLIC engine filter_programs shim_image ${LIBCAP} ${LIBCARES} ${LIBSSL} ${LIBCRYPTO})

add_executable(execgate cli/main.cpp)
target_link_libraries(execgate PRIVATE launcher)
set_target_properties(execgate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT EXECGATE_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/static_link.cmake)
endif()
