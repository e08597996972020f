include(GNUInstallDirs)

add_custom_command(OUTPUT mayfly.1.gz DEPENDS mayfly
  COMMAND mayfly __manual > mayfly.1
  COMMAND gzip --force --no-name --best mayfly.1)
add_custom_target(manual ALL DEPENDS mayfly.1.gz)

set(data ${CMAKE_INSTALL_DATADIR})
set(documents ${data}/doc/mayfly)
install(TARGETS mayfly)
install(FILES ${CMAKE_BINARY_DIR}/mayfly.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completions/mayfly.bash DESTINATION ${data}/bash-completion/completions
        RENAME mayfly)
install(FILES packaging/completions/_mayfly DESTINATION ${data}/zsh/vendor-completions)
install(FILES packaging/completions/mayfly.fish DESTINATION ${data}/fish/vendor_completions.d)
install(DIRECTORY packaging/apparmor packaging/kubernetes DESTINATION ${data}/mayfly)
install(DIRECTORY docs DESTINATION ${documents})
install(FILES README.md DESTINATION ${documents})
install(FILES LICENSE DESTINATION ${documents} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Mayfly maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "disposable workbenches for coding agents")
set(CPACK_PACKAGE_DESCRIPTION
    "Mayfly runs an agent or a command in an isolated copy of a git repository,
checks the result in a fresh one, and hands it back as a branch.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git (>= 1:2.38), ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clamav, runsc, skopeo, umoci, yara")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/postinst
                                       ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
include(CPack)
