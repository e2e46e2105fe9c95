include_guard(GLOBAL)

#[[
kiln_embed_bundle(<target> <name> FILE <bundle>)
kiln_embed_bundle(<target> <name> PROFILES <profile>... [TARGETS <target>...])

Puts a bundle inside a program or a library. The target can include "bundles/<name>.hpp" and pass
bundles::<name> to Engine::addBundle.

FILE      a bundle that `kiln bundle create` made.
PROFILES  has the build make the bundle, for TARGETS such as cuda:sm_90.
#]]
function(kiln_embed_bundle target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FILE" "PROFILES;TARGETS")
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  if(arg_UNPARSED_ARGUMENTS OR NOT name STREQUAL identifier OR (NOT arg_FILE AND NOT arg_PROFILES)
     OR (arg_FILE AND (arg_PROFILES OR arg_TARGETS)))
    message(FATAL_ERROR "Usage: kiln_embed_bundle(<target> <C++ name> FILE <bundle>) or "
                        "kiln_embed_bundle(<target> <C++ name> PROFILES <profile>... [TARGETS <target>...])")
  endif()
  set(root "${CMAKE_CURRENT_BINARY_DIR}/kiln_embedded/${target}")

  if(arg_FILE)
    cmake_path(ABSOLUTE_PATH arg_FILE NORMALIZE OUTPUT_VARIABLE bundle)
  else()
    set(bundle "${root}/bundles/${name}.bundle")
    list(TRANSFORM arg_TARGETS PREPEND "--target=" OUTPUT_VARIABLE flags)
    set(profiles)
    foreach(profile IN LISTS arg_PROFILES)
      cmake_path(ABSOLUTE_PATH profile NORMALIZE)
      list(APPEND profiles "${profile}")
      list(APPEND flags "--from=${profile}")
    endforeach()
    add_custom_command(OUTPUT "${bundle}" COMMAND kiln::cli bundle create "${bundle}" ${flags}
      DEPENDS ${profiles} kiln::cli COMMENT "Making the bundle ${name}" VERBATIM)
  endif()

  # The assembler copies the file, which takes no longer for a gigabyte than reading it does.
  string(HEX "${bundle}" path)
  string(REGEX REPLACE "(..)" "\\\\\\\\x\\1" path "${path}")
  string(MAKE_C_IDENTIFIER "kiln_bundle_${target}_${name}" symbol)
  set(source "${root}/bundles/${name}.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
// Written by kiln_embed_bundle.
__asm__(".pushsection .rodata\n"
        ".globl @symbol@, @symbol@_end\n"
        ".hidden @symbol@, @symbol@_end\n"
        "@symbol@: .incbin \"@path@\"\n"
        "@symbol@_end: .popsection");
]])
  file(CONFIGURE OUTPUT "${root}/bundles/${name}.hpp" @ONLY CONTENT [[
// Written by kiln_embed_bundle.
#pragma once
#pragma GCC system_header
#include <kiln/engine.hpp>
#pragma GCC visibility push(hidden)
extern "C" const std::byte @symbol@[], @symbol@_end[];
namespace bundles {
inline namespace of_@symbol@ {
inline constexpr ::kiln::StaticBytes @name@{@symbol@, @symbol@_end};
}
}
#pragma GCC visibility pop
]])

  add_custom_target(${symbol} DEPENDS "${bundle}")
  add_dependencies(${target} ${symbol})
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
    OBJECT_DEPENDS "${bundle}" SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-lto)
  target_include_directories(${target} PRIVATE "${root}")
endfunction()
