function(add_standin folder library)
  add_library(standin_${folder} MODULE ${folder}.c standin.c)
  set_target_properties(standin_${folder} PROPERTIES OUTPUT_NAME ${library} SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  # Their callers declare the prototypes, as they do for the real libraries.
  target_compile_options(standin_${folder} PRIVATE -Wno-missing-prototypes)
endfunction()

add_standin(cuda cuda)
add_standin(nvml nvidia-ml)

add_executable(fail-call fail_call.c)
add_executable(notifier notifier.c)
target_link_options(notifier PRIVATE -static)
