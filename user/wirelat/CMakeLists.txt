# The library has the name wirelat already.
add_executable(wirelat_program
    host/commands.cpp
    host/output.cpp
    main.cpp
    port/binding.cpp
    port/command.cpp
    port/configuration.cpp
    port/guard.cpp
    port/show.cpp)
target_link_libraries(wirelat_program PRIVATE wirelat_cli wirelat_doctor PkgConfig::libbpf PkgConfig::libxdp)
set_target_properties(wirelat_program PROPERTIES OUTPUT_NAME wirelat)
wirelat_unoptimised(host/output.cpp main.cpp port/command.cpp port/show.cpp)
