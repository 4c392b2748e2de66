wirelat_bpf_object(driver_verdict verdict.bpf.c ${PROJECT_BINARY_DIR}/tests)
wirelat_bpf_object(driver_events events.bpf.c ${PROJECT_BINARY_DIR}/tests)
wirelat_bpf_object(driver_hash hash.bpf.c ${PROJECT_BINARY_DIR}/tests)
wirelat_bpf_object(driver_egress egress.bpf.c ${PROJECT_BINARY_DIR}/tests)
