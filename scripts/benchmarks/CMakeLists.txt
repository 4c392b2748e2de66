wirelat_bpf_object(ring_floor ring_floor.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/embedded)
wirelat_bpf_skeleton(ring_floor ${CMAKE_CURRENT_BINARY_DIR}/embedded)

add_executable(ring-floor ring_floor.cpp)
target_link_libraries(ring-floor PRIVATE ring_floor_skeleton wirelat_measure PkgConfig::libxdp)
set_target_properties(ring-floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
