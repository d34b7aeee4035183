# What is derived from the option tables: the schema and completions in conf/, and the man pages.
file(GLOB describe_sources CONFIGURE_DEPENDS src/config/describe/*.c)
add_executable(drover-describe ${describe_sources})
target_include_directories(drover-describe PRIVATE src/config)
target_link_libraries(drover-describe PRIVATE core)

add_custom_target(describe
  COMMAND drover-describe schema > drover.schema.json
  COMMAND drover-describe bash > drover.bash
  COMMAND drover-describe zsh > drover.zsh
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/conf)

function(add_man_page page section part)
  set(source ${PROJECT_SOURCE_DIR}/docs/man/${page}.${section}.scd)
  add_custom_command(OUTPUT ${page}.${section}
    COMMAND drover-describe ${part} > ${part}.scd
    COMMAND sed -e "/^@GENERATED@/r ${part}.scd" -e "/^@GENERATED@/d" ${source}
            | ${scdoc} > ${page}.${section}
    DEPENDS drover-describe ${source}
    VERBATIM)
  add_custom_target(man-${section} ALL DEPENDS ${page}.${section})
  install(FILES ${PROJECT_BINARY_DIR}/${page}.${section}
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

find_program(scdoc scdoc)
if(scdoc)
  add_man_page(drover 1 commands)
  add_man_page(drover.json 5 keys)
else()
  message(STATUS "scdoc was not found, so there will be no man pages")
endif()
