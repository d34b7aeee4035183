install(TARGETS drover DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS drover-spawner drover-gpu-probe DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/drover)

install(CODE "set(conf [[${PROJECT_SOURCE_DIR}/conf]])
              set(bindir [[${CMAKE_INSTALL_BINDIR}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/install-service.cmake)
