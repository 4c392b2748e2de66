# Apart, so that tests can reach it without root.
add_library(wirelat_frame STATIC frame.cpp)
target_include_directories(wirelat_frame PUBLIC include)
target_link_libraries(wirelat_frame PUBLIC wirelat_system)

# The packet path, which needs no privilege once its sockets exist.
add_library(wirelat_rings STATIC
    queue.cpp
    rings.cpp
    stamps.cpp
    transmitter.cpp
    umem.cpp
    xsk_socket.cpp)
target_link_libraries(wirelat_rings PUBLIC wirelat_frame PkgConfig::libxdp)

# afxdp-pingpong uses ports directly, for the choices that only a benchmark needs.
add_library(wirelat_port STATIC
    nic.cpp
    port_io.cpp
    port_open.cpp
    site.cpp
    steering.cpp)
target_link_libraries(wirelat_port PUBLIC wirelat_rings PRIVATE wirelat_xdp_skeleton)

add_library(wirelat SHARED api.cpp)
target_include_directories(wirelat PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_options(wirelat PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libwirelat.map)
target_link_libraries(wirelat PRIVATE wirelat_port)
# The packet path crosses these libraries, and is only fast as one piece.
set_target_properties(wirelat wirelat_frame wirelat_port wirelat_rings
    PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
set_target_properties(wirelat PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
