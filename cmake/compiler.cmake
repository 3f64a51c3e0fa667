set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")

add_compile_definitions(_GNU_SOURCE _GLIBCXX_ASSERTIONS)
# GCC 12 reports overlapping copies in std::string that are not there.
add_compile_options(-Wall -Wextra $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict> -fno-semantic-interposition
                    -ffunction-sections -fdata-sections -fstack-protector-strong -fstack-clash-protection)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-mbranch-protection=standard)
else()
  add_compile_options(-fcf-protection)
endif()
add_link_options(LINKER:--gc-sections LINKER:-z,relro,-z,now)

if(EXECGATE_WERROR)
  add_compile_options(-Werror)
endif()
if(EXECGATE_SANITIZE)
  add_compile_options(-fsanitize=${EXECGATE_SANITIZE} -fno-sanitize-recover=all -g1 $<$<CONFIG:Release>:-O1>)
  add_link_options(-fsanitize=${EXECGATE_SANITIZE})
endif()
