find_package(Catch2 REQUIRED)
include(Catch)

add_executable(unit-tests
    main.cpp
    test_assembler.cpp
    test_door.cpp
    test_files.cpp
    test_frame.cpp
    test_histogram.cpp
    test_join.cpp
    test_page.cpp
    test_pingpong.cpp
    test_sampling.cpp
    test_store.cpp
    test_streams.cpp
    test_text.cpp
    test_timing.cpp
    test_verdict.cpp)
target_link_libraries(unit-tests PRIVATE Catch2::Catch2 pingpong_logic trace_reports wirelat_frame wirelat_page wirelat_tuning)
target_compile_options(unit-tests PRIVATE -O0)
catch_discover_tests(unit-tests TEST_PREFIX unit.)
