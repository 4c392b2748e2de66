wirelat_bpf_object(wirelat_xdp wirelat_xdp.bpf.c ${PROJECT_BINARY_DIR}/bpf)
wirelat_bpf_skeleton(wirelat_xdp ${PROJECT_BINARY_DIR}/bpf)

wirelat_bpf_object(probes probes.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/embedded)
wirelat_bpf_skeleton(probes ${CMAKE_CURRENT_BINARY_DIR}/embedded)
