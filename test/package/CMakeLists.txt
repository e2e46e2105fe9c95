# A user's project, which run.sh builds outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES CXX)

if(KILN_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kiln GIT_REPOSITORY "${KILN_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(kiln)
else()
  find_package(kiln REQUIRED)
endif()

add_executable(app first_kernel.cpp)
target_link_libraries(app PRIVATE kiln::kiln)
kiln_embed_kernels(app FILES saxpy.cu)

# Once a run has recorded the profile, a second program carries its kernel.
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/app.profile")
  add_executable(shipped shipped.cpp)
  target_link_libraries(shipped PRIVATE kiln::kiln)
  kiln_embed_kernels(shipped FILES saxpy.cu)
  kiln_embed_bundle(shipped app PROFILES app.profile TARGETS host)
endif()
