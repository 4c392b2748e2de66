# What the keeper needs too.
add_library(wirelat_run_protocol STATIC protocol.cpp traits.cpp)
target_link_libraries(wirelat_run_protocol PUBLIC wirelat_rings)
# Clang's name for the function behind format_to() is not the one in a libfmt 9 that GCC built.
target_compile_definitions(wirelat_run_protocol PRIVATE $<$<CXX_COMPILER_ID:Clang>:FMT_HEADER_ONLY>)

add_library(wirelat-preload MODULE
    admission.cpp
    calls_descriptors.cpp
    calls_processes.cpp
    calls_raw.cpp
    calls_signals.cpp
    calls_sockets.cpp
    calls_transfer.cpp
    control_messages.cpp
    descriptors.cpp
    epoll.cpp
    keeper_link.cpp
    kinds.cpp
    lane.cpp
    poll.cpp
    processes.cpp
    receive.cpp
    send.cpp
    socket.cpp
    stack.cpp)
target_link_libraries(wirelat-preload PRIVATE wirelat_run_protocol)
# libc's fortified headers define the functions that this library does.
target_compile_options(wirelat-preload PRIVATE -U_FORTIFY_SOURCE -fno-semantic-interposition)
# As the kernel does, it calls a one-argument signal handler with three.
target_compile_options(wirelat-preload PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
# The linker's bindings are made at once, since a signal handler may be the first to need one.
target_link_options(wirelat-preload PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,now)
set_target_properties(wirelat-preload PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wirelat)
