# scripts/fuzz links these with libFuzzer. Any other build only compiles them, and only on request.
function(wirelat_fuzzer name)
    if(WIRELAT_FUZZ)
        add_executable(fuzz-${name} ${name}.cpp)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
    endif()
    target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
endfunction()

wirelat_fuzzer(capture pingpong_logic)
wirelat_fuzzer(frame wirelat_frame)
wirelat_fuzzer(journal wirelat_tuning)
wirelat_fuzzer(options pingpong_logic trace_logic)
wirelat_fuzzer(recording trace_reports)
wirelat_fuzzer(saved pingpong_logic)
wirelat_fuzzer(sockperf pingpong_logic)

if(WIRELAT_FUZZ)
    # Following their walks through the buckets would take most of the time, and teach nothing.
    set_source_files_properties(
        ${PROJECT_SOURCE_DIR}/user/measure/histogram.cpp ${PROJECT_SOURCE_DIR}/trace/verdict/profile.cpp
        TARGET_DIRECTORY wirelat_measure trace_reports
        PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()
