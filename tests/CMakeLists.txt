find_package(GTest REQUIRED)
find_library(LIBRAPIDCHECK rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE launcher_cli engine_http filter_compiler GTest::gtest_main GTest::gmock ${LIBRAPIDCHECK})
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
