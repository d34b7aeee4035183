# Without libFuzzer the targets are only compiled, so that they keep up with the code and are linted.
if(NOT DROVER_FUZZ)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS *.c)
  add_library(fuzz_objects OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_objects PRIVATE core)
  target_include_directories(fuzz_objects PRIVATE ${PROJECT_SOURCE_DIR}/src)
  return()
endif()

target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link)

add_library(fuzz_support STATIC fuzz.c)
target_link_libraries(fuzz_support PUBLIC core)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/src)

# Each fuzz_NAME.c is a program; its first inputs are in seeds/NAME/.
add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
target_sources(fuzz_config PRIVATE config_mutator.c)
