# What `cmake --install` gives C users. The installed tree can be moved as a whole.

# A wheel cannot hold links, so its one libtenonrt.so has no version; python.cmake installs it.
if(SKBUILD OR TENONRT_PYTHON)
  return()
endif()

include(CMakePackageConfigHelpers)

set_target_properties(tenonrt PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
file(RELATIVE_PATH program_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tenonrt_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${program_to_library}")

install(TARGETS tenonrt EXPORT tenonrt)
install(TARGETS tenonrt_cli)
install(DIRECTORY include/tenonrt TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tenonrt)
install(EXPORT tenonrt NAMESPACE tenonrt:: FILE tenonrtConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tenonrtConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenonrtConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH library_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenonrt.pc.in tenonrt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenonrt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
