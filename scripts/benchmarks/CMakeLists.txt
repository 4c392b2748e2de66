set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

foreach(name driver_load empty_probes ring_floor)
    wirelat_bpf_object(${name} ${name}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/embedded)
    wirelat_bpf_skeleton(${name} ${CMAKE_CURRENT_BINARY_DIR}/embedded)

    string(REPLACE _ - program ${name})
    add_executable(${program} ${name}.cpp)
    target_link_libraries(${program} PRIVATE ${name}_skeleton wirelat_measure PkgConfig::libxdp)
endforeach()
