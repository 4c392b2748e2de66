add_library(wirelat_system STATIC
    system/address.cpp
    system/device.cpp
    system/ethtool.cpp
    system/files.cpp
    system/interface.cpp
    system/netlink.cpp
    system/pages.cpp
    system/process.cpp
    system/route.cpp
    system/socket.cpp
    system/text.cpp)
target_link_libraries(wirelat_system PUBLIC fmt::fmt PRIVATE PkgConfig::libmnl)

add_library(wirelat_measure STATIC
    measure/columns.cpp
    measure/confidence.cpp
    measure/cpu_list.cpp
    measure/distribution.cpp
    measure/histogram.cpp
    measure/units.cpp)
target_link_libraries(wirelat_measure PUBLIC wirelat_system nlohmann_json::nlohmann_json)

add_library(wirelat_cli INTERFACE)
target_link_libraries(wirelat_cli INTERFACE wirelat_measure CLI11::CLI11)

add_subdirectory(page)
add_subdirectory(tuning)
add_subdirectory(doctor)
add_subdirectory(libwirelat)
add_subdirectory(preload)
add_subdirectory(afxdp-pingpong)
add_subdirectory(wirelat)

add_executable(wirelat-echo examples/echo.c)
target_link_libraries(wirelat-echo PRIVATE wirelat)
set_target_properties(wirelat-echo PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
