add_library(wirelat_doctor STATIC
    cpu.cpp
    examine.cpp
    files.cpp
    host.cpp
    interrupts.cpp
    kernel.cpp
    measurements.cpp
    network.cpp
    pcie.cpp
    placement.cpp
    support.cpp)
target_link_libraries(wirelat_doctor PUBLIC wirelat_measure wirelat_tuning PRIVATE PkgConfig::libbpf)
wirelat_unoptimised(kernel.cpp network.cpp pcie.cpp placement.cpp support.cpp)
