# What `cmake --install` installs, and where. docs/install.md lists it, and debian/ divides it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/install)

# The programs. They find each other and their private files relative to their own place.
set(programs afxdp-pingpong latency-breakdown latency-drill wirelat)
install(TARGETS afxdp-pingpong latency-breakdown wirelat_program DESTINATION bin)
install(TARGETS wirelat-preload DESTINATION lib/wirelat)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/latency-drill DESTINATION bin)
install(DIRECTORY trace/drill DESTINATION share/wirelat/trace
        FILES_MATCHING PATTERN *.py PATTERN *.c PATTERN __pycache__ EXCLUDE)
install(FILES bpf/packet.h DESTINATION share/wirelat/bpf) # Its probe includes this.

install(TARGETS wirelat-preload DESTINATION lib/wirelat)

# Beside libxdp's own objects.
install(FILES ${PROJECT_BINARY_DIR}/bpf/wirelat_xdp.o DESTINATION ${CMAKE_INSTALL_LIBDIR}/bpf)

# The library.
set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/wirelat)
install(TARGETS wirelat EXPORT wirelat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES user/libwirelat/include/wirelat.h TYPE INCLUDE)
install(EXPORT wirelat NAMESPACE wirelat:: FILE wirelatConfig.cmake DESTINATION ${cmake_files})
write_basic_package_version_file(${generated}/wirelatConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/wirelatConfigVersion.cmake DESTINATION ${cmake_files})

# Installs a file that names the prefix, which `cmake --install --prefix` may still change.
# The file is written in place, or `sudo cmake --install` would leave one of root's in the build.
function(wirelat_install_with_prefix source destination)
    install(FILES ${source} DESTINATION ${destination})
    cmake_path(GET source FILENAME name)
    install(CODE "
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
        cmake_path(APPEND prefix [[${destination}/${name}]] OUTPUT_VARIABLE installed)
        file(READ [[${source}]] text)
        string(REPLACE /usr/local \"\${prefix}\" text \"\${text}\")
        file(WRITE \"\$ENV{DESTDIR}\${installed}\" \"\${text}\")")
endfunction()

cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/wirelat.pc.in ${generated}/wirelat.pc @ONLY)
wirelat_install_with_prefix(${generated}/wirelat.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The exporter's files.
wirelat_install_with_prefix(${PROJECT_SOURCE_DIR}/deploy/latency-breakdown.service lib/systemd/system)
install(FILES deploy/alerts.yml deploy/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/wirelat)

# The driver's source, for DKMS.
install(DIRECTORY kmod/ DESTINATION src/wirelat_82574-${PROJECT_VERSION}
        FILES_MATCHING REGEX "/(Kbuild|dkms\\.conf|[^./]+\\.[ch])$")

# The manual.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY user/examples TYPE DOC)

# One completion serves every program, by asking it for its --help.
foreach(program ${programs})
    install(FILES deploy/completion.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

# The man pages come from --help too, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
    foreach(program ${programs})
        list(APPEND man_pages ${generated}/${program}.1)
        add_custom_command(
            OUTPUT ${generated}/${program}.1
            COMMAND /usr/bin/python3 -B ${PROJECT_SOURCE_DIR}/scripts/man_page.py
                    ${PROJECT_BINARY_DIR}/bin/${program} ${PROJECT_VERSION} ${generated}/${program}.1
            DEPENDS scripts/man_page.py trace/drill/__main__.py ${PROJECT_BINARY_DIR}/bin/${program}
            VERBATIM)
    endforeach()
    add_custom_target(man_pages ALL DEPENDS ${man_pages})
    add_dependencies(man_pages afxdp-pingpong latency-breakdown wirelat_program)
    install(FILES ${man_pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
