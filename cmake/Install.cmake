include(CMakePackageConfigHelpers)

set(packageDir "${CMAKE_INSTALL_LIBDIR}/cmake/kiln")
install(TARGETS kiln kiln-array kiln-cli EXPORT kiln-targets)
install(TARGETS kiln-worker RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/kiln")
if(KILN_HAS_VULKAN)
  install(TARGETS kiln-shader-tools LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/kiln")
endif()
install(DIRECTORY include/kiln TYPE INCLUDE)
install(EXPORT kiln-targets NAMESPACE kiln:: DESTINATION "${packageDir}")

write_basic_package_version_file("${PROJECT_BINARY_DIR}/kiln-config-version.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES
  cmake/kiln-config.cmake cmake/KilnEmbed.cmake cmake/KilnEmbedFile.cmake
  cmake/KilnEmbedBundle.cmake
  "${PROJECT_BINARY_DIR}/kiln-config-version.cmake"
  DESTINATION "${packageDir}")
