wirelat_bpf_object(wirelat_xdp wirelat_xdp.bpf.c ${PROJECT_BINARY_DIR}/bpf)
wirelat_bpf_skeleton(wirelat_xdp ${PROJECT_BINARY_DIR}/bpf)

foreach(name door_filter kfunc_test probes)
    wirelat_bpf_object(${name} ${name}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/embedded)
    wirelat_bpf_skeleton(${name} ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endforeach()
