set(EXECGATE_FILTER_GENERATOR "" CACHE FILEPATH "For a cross build: generate_filters from a native build")

add_library(filter_rules STATIC filter_rules.cpp file_rules.cpp network_rules.cpp process_rules.cpp)
expose_folder(filter_rules launcher/kernel)

if(EXECGATE_FILTER_GENERATOR)
  set(generator ${EXECGATE_FILTER_GENERATOR})
else()
  find_library(LIBSECCOMP seccomp REQUIRED)
  add_library(filter_compiler STATIC compile_filter.cpp)
  target_link_libraries(filter_compiler PUBLIC filter_rules ${LIBSECCOMP})
  add_executable(generate_filters generate_filters.cpp)
  target_link_libraries(generate_filters PRIVATE filter_compiler)
  set_target_properties(generate_filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(generator generate_filters)
endif()

add_custom_command(OUTPUT filter_programs.cpp DEPENDS ${generator}
                   COMMAND ${generator} ${CMAKE_SYSTEM_PROCESSOR} filter_programs.cpp)
add_library(filter_programs STATIC ${CMAKE_CURRENT_BINARY_DIR}/filter_programs.cpp)
target_link_libraries(filter_programs PUBLIC filter_rules)
