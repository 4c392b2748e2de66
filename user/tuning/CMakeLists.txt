add_library(wirelat_tuning STATIC changes.cpp flow_steering.cpp journal.cpp settings.cpp)
target_link_libraries(wirelat_tuning PUBLIC wirelat_system)
