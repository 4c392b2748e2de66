add_executable(library-client library_client.c)
target_link_libraries(library-client PRIVATE wirelat)

add_executable(socket-server socket_server.c)
target_compile_definitions(socket-server PRIVATE _GNU_SOURCE)

wirelat_bpf_object(neighbour neighbour.bpf.c ${PROJECT_BINARY_DIR}/tests)
