include("${CMAKE_CURRENT_LIST_DIR}/kiln-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KilnEmbed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KilnEmbedBundle.cmake")
