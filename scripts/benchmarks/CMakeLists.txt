set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

foreach(name bare_socket empty_probes)
    wirelat_bpf_object(${name} ${name}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/embedded)
    wirelat_bpf_skeleton(${name} ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endforeach()

# Builds NAME.cpp, with the skeleton of the BPF object that it loads.
function(wirelat_benchmark name object)
    string(REPLACE _ - program ${name})
    add_executable(${program} ${name}.cpp)
    target_link_libraries(${program} PRIVATE ${object}_skeleton wirelat_measure PkgConfig::libxdp)
endfunction()

wirelat_benchmark(driver_load bare_socket)
wirelat_benchmark(empty_probes empty_probes)
wirelat_benchmark(ring_floor bare_socket)
wirelat_benchmark(send_floor bare_socket)

add_executable(other-calls other_calls.c)
target_compile_definitions(other-calls PRIVATE _GNU_SOURCE)

add_executable(library-calls library_calls.cpp)
target_link_libraries(library-calls PRIVATE wirelat wirelat_measure)
