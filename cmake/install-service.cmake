# Installs the config file and the unit. It runs at install time, because `cmake --install --prefix`
# can still change their paths. install.cmake sets `conf` and `bindir`.

# Sets `result` to a path as one word of a unit's command line.
function(unit_word result path)
  string(REPLACE "%" "%%" path "${path}")
  if(path MATCHES " ")
    set(path "\"${path}\"")
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(program "${bindir}/drover" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(unit_folder lib/systemd/system ABSOLUTE BASE_DIR "${prefix}")
unit_word(program "${program}")

if(prefix MATCHES "^/(usr|usr/local)?$")
  set(config_folder /etc/drover)
  set(config_option "")
else()
  set(config_folder "${prefix}/etc/drover")
  unit_word(config "${config_folder}/drover.json")
  set(config_option " --config ${config}")
endif()

set(config "$ENV{DESTDIR}${config_folder}/drover.json")
if(EXISTS "${config}" OR IS_SYMLINK "${config}")
  message(STATUS "Keeping: ${config}")
else()
  file(INSTALL "${conf}/drover.json" DESTINATION "${config_folder}")
endif()

# Filled in where it lands, so that `sudo cmake --install` leaves no unit of root's in the build.
file(INSTALL "${conf}/drover.service.in" DESTINATION "${unit_folder}" RENAME drover.service)
file(READ "${conf}/drover.service.in" unit)
string(CONFIGURE "${unit}" unit @ONLY)
file(WRITE "$ENV{DESTDIR}${unit_folder}/drover.service" "${unit}")
