# Apart, so that tests can reach it without root.
add_library(pingpong_logic STATIC sockperf.cpp tally.cpp)
target_link_libraries(pingpong_logic PUBLIC wirelat_measure)

add_executable(afxdp-pingpong engine.cpp main.cpp ping.cpp server.cpp udp_engine.cpp xsk_engine.cpp)
target_link_libraries(afxdp-pingpong PRIVATE pingpong_logic wirelat wirelat_cli)
