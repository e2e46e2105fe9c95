# A library on top of Kiln, as a project of its own. docs/getting_started.md goes through it.
cmake_minimum_required(VERSION 3.22)
project(tiny LANGUAGES CXX)

if(KILN_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kiln GIT_REPOSITORY "${KILN_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(kiln)
else()
  find_package(kiln 1.0 REQUIRED)
endif()
find_package(OpenCL REQUIRED)

add_library(tiny SHARED tiny.cpp)
target_link_libraries(tiny PRIVATE kiln::kiln PUBLIC OpenCL::OpenCL)
kiln_embed_kernels(tiny FILES scale.cl)
# Once a run has recorded the profile, the library carries its binaries.
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/tiny.profile")
  kiln_embed_bundle(tiny ready PROFILES tiny.profile)
  target_compile_definitions(tiny PRIVATE TINY_HAS_BUNDLE)
endif()

add_executable(app app.cpp)
target_link_libraries(app PRIVATE tiny)
