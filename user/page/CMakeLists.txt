add_library(wirelat_page STATIC
    charts.cpp
    markup.cpp
    output_file.cpp
    page.cpp
    plot.cpp)
target_link_libraries(wirelat_page PUBLIC wirelat_measure)
