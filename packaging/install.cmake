# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS bmod)
if(TARGET bmod-mpi)
  install(TARGETS bmod-mpi)
endif()
install(FILES packaging/bmod.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/bmod.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME bmod)
install(DIRECTORY examples editors DESTINATION ${CMAKE_INSTALL_DATADIR}/bmod)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
# utf8proc is linked in, so its notice goes with the program.
install(FILES /usr/share/doc/libutf8proc-dev/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME utf8proc.copyright OPTIONAL)

install(TARGETS bmod_api EXPORT bmod)
install(DIRECTORY api/include/ TYPE INCLUDE)
install(EXPORT bmod NAMESPACE bmod:: FILE bmodConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bmod)
write_basic_package_version_file(bmodConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/bmodConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bmod)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The bmod project")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
