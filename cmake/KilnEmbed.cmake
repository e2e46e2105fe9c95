include_guard(GLOBAL)

#[[
kiln_embed_kernels(<target> [NAMESPACE <namespace>] [FOLDER <folder>] [BASE_DIR <dir>] FILES <file>...)

Makes each file a kiln::Source whose text and hash are fixed at build time. For saxpy.cu, the target
can include "kernels/saxpy.hpp" and use kernels::saxpy. Characters that an identifier cannot have
become underscores. The header is written again when the file changes.

NAMESPACE  replaces `kernels` as the C++ namespace.
FOLDER     replaces `kernels` in the include path.
BASE_DIR   names each Source by its path from there, such as "detail/math.h", for use as an
           in-memory header. By default a Source has its file's name.
#]]
function(kiln_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE;FOLDER;BASE_DIR" "FILES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FILES)
    message(FATAL_ERROR "Usage: kiln_embed_kernels(<target> [NAMESPACE n] [FOLDER f] [BASE_DIR d] FILES <file>...)")
  endif()
  foreach(setting NAMESPACE FOLDER)
    if(NOT arg_${setting})
      set(arg_${setting} kernels)
    endif()
  endforeach()

  set(root "${CMAKE_CURRENT_BINARY_DIR}/kiln_embedded/${target}")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KilnEmbedFile.cmake")
  get_property(taken TARGET ${target} PROPERTY KILN_EMBEDDED_HEADERS)
  set(headers)
  foreach(file IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file FILENAME name)
    cmake_path(GET file STEM LAST_ONLY stem)
    if(arg_BASE_DIR)
      cmake_path(ABSOLUTE_PATH arg_BASE_DIR NORMALIZE)
      cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${arg_BASE_DIR}" OUTPUT_VARIABLE name)
    endif()
    string(MAKE_C_IDENTIFIER "${stem}" identifier)
    set(header "${arg_FOLDER}/${stem}.hpp")
    if(header IN_LIST taken)
      message(FATAL_ERROR "kiln_embed_kernels: ${file} and another file would both be ${header}. "
                          "Embed one of them in a call with its own NAMESPACE and FOLDER.")
    endif()
    list(APPEND taken "${header}")
    list(APPEND headers "${root}/${header}")
    add_custom_command(OUTPUT "${root}/${header}"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DOUTPUT=${root}/${header}" "-DNAME=${name}"
              "-DNAMESPACE=${arg_NAMESPACE}" "-DIDENTIFIER=${identifier}" -P "${script}"
      DEPENDS "${file}" "${script}"
      COMMENT "Embedding ${name}"
      VERBATIM)
  endforeach()
  set_property(TARGET ${target} PROPERTY KILN_EMBEDDED_HEADERS "${taken}")

  # A target of its own, so that this works from any directory and for interface libraries.
  list(LENGTH taken count)
  add_custom_target(${target}_embedded_${count} DEPENDS ${headers})
  add_dependencies(${target} ${target}_embedded_${count})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${root}>")
  else()
    target_include_directories(${target} PRIVATE "${root}")
  endif()
endfunction()
