cmake_minimum_required(VERSION 3.16)
project(drover VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A worker-pool supervisor that knows the machine's CPUs, memory and GPUs")

option(DROVER_TESTS "Build the unit tests and the stand-ins that the tests use" OFF)
option(DROVER_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(DROVER_FUZZ "Build the libFuzzer targets; needs clang, and implies DROVER_SANITIZE" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
file(RELATIVE_PATH libexec_from_bin ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/drover)

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation> -fstack-protector-strong)
# clang takes a variable that only serves its cleanup attribute for an unused one.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-unused-variable>)
add_compile_definitions(_GNU_SOURCE DROVER_VERSION="${PROJECT_VERSION}"
                        DROVER_CONFIG_PATH="/etc/drover/drover.json"
                        DROVER_LIBEXEC_FROM_BIN="${libexec_from_bin}")
include_directories(include)
add_link_options(LINKER:--as-needed)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libuv libcjson hwloc)

# Everything but the programs' main functions, for drover and its unit tests.
file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(spawner/[^/]*|cli/main\\.c)$")
add_library(core STATIC ${sources})
target_link_libraries(core PUBLIC PkgConfig::libraries m ${CMAKE_DL_LIBS})
if(DROVER_SANITIZE OR DROVER_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(core PUBLIC ${sanitizers})
  target_link_options(core PUBLIC ${sanitizers})
endif()

add_executable(drover src/cli/main.c)
target_link_libraries(drover PRIVATE core)

# Static and without sanitizers: its size and start-up are paid for once per worker.
file(GLOB spawner_sources CONFIGURE_DEPENDS src/spawner/*.c)
add_executable(drover-spawner ${spawner_sources} src/base/children.c src/base/message.c)
target_link_options(drover-spawner PRIVATE -static)

# Needs only libc, and has no sanitizers: it runs at every start, and loads the NVIDIA driver.
file(GLOB probe_sources CONFIGURE_DEPENDS src/machine/probe/*.c)
add_executable(drover-gpu-probe ${probe_sources} src/machine/answer.c src/machine/machine.c
               src/base/file.c src/base/list.c src/base/memory.c src/base/text.c)
target_include_directories(drover-gpu-probe PRIVATE src/machine)
target_link_libraries(drover-gpu-probe PRIVATE ${CMAKE_DL_LIBS})

include(cmake/describe.cmake)
include(cmake/install.cmake)
include(cmake/package.cmake)

if(DROVER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DROVER_TESTS OR DROVER_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
