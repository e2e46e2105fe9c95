add_library(kiln-kernels INTERFACE)
target_link_libraries(kiln-kernels INTERFACE kiln::kiln)
target_include_directories(kiln-kernels INTERFACE "${PROJECT_SOURCE_DIR}")
kiln_embed_kernels(kiln-kernels FILES saxpy.cu reduce.cu transpose.cu convolve.cu flood_fill.cu)
