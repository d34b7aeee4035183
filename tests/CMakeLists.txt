pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is a program; the other files there are what they share.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_support EXCLUDE REGEX "/test_[^/]*$")
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC core PkgConfig::cmocka)
target_include_directories(unit_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(unit_support PUBLIC DROVER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(standins)

foreach(name worker floor)
  add_executable(bench-${name} bench/${name}.c)
  target_link_options(bench-${name} PRIVATE -static)
endforeach()
