# Everything that needs no kernel, so that tests can reach it without root.
add_library(trace_logic STATIC
    collect/assembler.cpp
    collect/causes.cpp
    collect/containers.cpp
    collect/flows.cpp
    collect/governor.cpp
    collect/receives.cpp
    collect/sends.cpp
    collect/timings.cpp
    join/clocks.cpp
    join/conversations.cpp
    join/exchanges.cpp
    join/join.cpp
    join/landmarks.cpp
    join/transits.cpp
    serve/label_sets.cpp
    serve/listen_address.cpp
    store/database.cpp
    store/gaps_text.cpp
    store/reader.cpp
    store/rotation.cpp
    store/writer.cpp)
target_link_libraries(trace_logic PUBLIC wirelat_measure PkgConfig::sqlite3)

add_library(trace_reports STATIC
    pictures/heat_map.cpp
    pictures/page.cpp
    pictures/timeline.cpp
    pictures/waterfall.cpp
    report/analysis.cpp
    live/flow_table.cpp
    live/layout.cpp
    report/breakdown.cpp
    report/csv.cpp
    report/json.cpp
    report/text.cpp
    verdict/baseline.cpp
    verdict/dialogue.cpp
    verdict/evidence.cpp
    verdict/faults.cpp
    verdict/losses.cpp
    verdict/peaks.cpp
    verdict/profile.cpp
    verdict/trip.cpp
    verdict/verdict.cpp)
target_link_libraries(trace_reports PUBLIC trace_logic wirelat_page)

add_executable(latency-breakdown
    collect/events.cpp
    collect/probes.cpp
    collect/record.cpp
    collect/scope.cpp
    collect/stamp_rings.cpp
    live/flows.cpp
    live/screen.cpp
    live/slow_messages.cpp
    live/watch.cpp
    main.cpp
    report_command.cpp
    serve/metrics.cpp
    serve/serve.cpp)
target_link_libraries(latency-breakdown PRIVATE trace_reports kfunc_test_skeleton probes_skeleton wirelat_cli wirelat_doctor
                      PkgConfig::ncursesw PkgConfig::prometheus-cpp-pull)
wirelat_unoptimised(main.cpp)

add_subdirectory(drill)
