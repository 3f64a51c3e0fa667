# add_layer(FOLDER [USES LAYER...] [EXCLUDE REGEX]) makes a library of a folder: engine/base becomes engine_base.
# Its include path shows only the folder itself and the layers that it uses, so an upward include does not compile.
function(add_layer folder)
  cmake_parse_arguments(layer "" EXCLUDE USES ${ARGN})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(MAKE_C_IDENTIFIER ${path} target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  add_library(${target} STATIC ${sources})
  expose_folder(${target} ${path})
  target_link_libraries(${target} PUBLIC ${layer_USES})
endfunction()

# Lets a target, and what links it, include the files of a folder by their paths from the project's root.
function(expose_folder target path)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  get_filename_component(parent ${root}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/${path} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()
