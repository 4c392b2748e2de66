# Apart, so that tests can reach it without root.
add_library(pingpong_logic STATIC
    judging/judge.cpp
    judging/saved.cpp
    run/lists.cpp
    traffic/capture.cpp
    traffic/sequences.cpp
    traffic/sockperf.cpp
    traffic/splitter.cpp
    traffic/tally.cpp
    traffic/wire.cpp)
target_link_libraries(pingpong_logic PUBLIC wirelat_measure PRIVATE PkgConfig::libpcap)

add_executable(afxdp-pingpong
    compare/compare.cpp
    engines/choice.cpp
    engines/tcp.cpp
    engines/tcp_connection.cpp
    engines/udp.cpp
    engines/udp_sender.cpp
    engines/xsk.cpp
    forward/forward.cpp
    latency/breakdown.cpp
    latency/loopback.cpp
    latency/open_loop.cpp
    latency/ping.cpp
    latency/pinger.cpp
    latency/sample_log.cpp
    latency/series.cpp
    latency/server.cpp
    main.cpp
    results/html.cpp
    results/json.cpp
    results/tables.cpp
    results/text.cpp
    run/host_settings.cpp
    run/rig.cpp
    run/threads.cpp
    run/usage.cpp
    sweep/settings.cpp
    sweep/sweep.cpp
    throughput/meter.cpp
    throughput/send.cpp
    throughput/sender.cpp
    throughput/sink.cpp
    throughput/trials.cpp)
target_link_libraries(afxdp-pingpong PRIVATE pingpong_logic wirelat_cli wirelat_doctor wirelat_page wirelat_port)
wirelat_unoptimised(judging/saved.cpp main.cpp results/json.cpp)
