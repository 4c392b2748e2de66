# Apart, so that tests can reach it without root.
add_library(wirelat_frame STATIC frame.cpp)
target_include_directories(wirelat_frame PUBLIC include)
target_link_libraries(wirelat_frame PUBLIC wirelat_system)

add_library(wirelat SHARED api.cpp nic.cpp port_io.cpp port_open.cpp queue.cpp stamps.cpp steering.cpp transmitter.cpp umem.cpp xsk_socket.cpp)
target_include_directories(wirelat PUBLIC include)
target_link_libraries(wirelat PRIVATE wirelat_frame wirelat_xdp_skeleton PkgConfig::libxdp)
# The packet path crosses these libraries, and is only fast as one piece.
set_target_properties(wirelat wirelat_frame PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
set_target_properties(wirelat PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
