pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)

add_executable(library-client library_client.c)
target_link_libraries(library-client PRIVATE wirelat)

add_executable(socket-echo socket_echo.c)
target_compile_definitions(socket-echo PRIVATE _GNU_SOURCE)
target_link_libraries(socket-echo PRIVATE PkgConfig::liburing)

wirelat_bpf_object(neighbour neighbour.bpf.c ${PROJECT_BINARY_DIR}/tests)

add_executable(drilled-server drilled_server.c)
target_compile_options(drilled-server PRIVATE -O0)
add_library(mock-steering MODULE mock_steering.c)
target_compile_definitions(mock-steering PRIVATE _GNU_SOURCE)
set_target_properties(mock-steering PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(awkward-client awkward_client.c)

add_executable(socket-calls
    socket_calls/control.c
    socket_calls/dice.c
    socket_calls/main.c
    socket_calls/options.c
    socket_calls/peer.c
    socket_calls/places.c
    socket_calls/processes.c
    socket_calls/receiving.c
    socket_calls/sending.c
    socket_calls/sockets.c
    socket_calls/transcript.c
    socket_calls/waiting.c)
target_compile_definitions(socket-calls PRIVATE _GNU_SOURCE)
# Fortified calls need the optimiser.
target_compile_options(socket-calls PRIVATE -O1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
