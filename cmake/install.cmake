install(TARGETS drover DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS drover-spawner drover-gpu-probe DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/drover)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES conf/drover.schema.json DESTINATION ${data}/drover)
install(FILES conf/drover.bash DESTINATION ${data}/bash-completion/completions RENAME drover)
install(FILES conf/drover.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _drover)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR}
        PATTERN man EXCLUDE PATTERN __pycache__ EXCLUDE)

install(CODE "set(conf [[${PROJECT_SOURCE_DIR}/conf]])
              set(bindir [[${CMAKE_INSTALL_BINDIR}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/install-service.cmake)
