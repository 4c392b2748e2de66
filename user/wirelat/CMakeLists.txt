# The library has the name wirelat already.
add_executable(wirelat_program
    host/commands.cpp
    host/output.cpp
    main.cpp
    port/binding.cpp
    port/command.cpp
    port/configuration.cpp
    port/guard.cpp
    port/show.cpp
    run/admissions.cpp
    run/command.cpp
    run/firewall.cpp
    run/holders.cpp
    run/keeper.cpp
    run/launch.cpp
    run/lease.cpp
    run/ledger.cpp
    run/local_delivery.cpp
    run/news.cpp
    run/paths.cpp
    run/requests.cpp)
target_link_libraries(wirelat_program PRIVATE wirelat_cli wirelat_doctor wirelat_page wirelat_port
    wirelat_run_protocol door_filter_skeleton)
set_target_properties(wirelat_program PROPERTIES OUTPUT_NAME wirelat)
wirelat_unoptimised(host/output.cpp main.cpp port/command.cpp port/show.cpp
    run/command.cpp run/ledger.cpp)
