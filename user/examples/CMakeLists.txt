# A project of its own, which builds against the installed library.
cmake_minimum_required(VERSION 3.16)
project(wirelat-echo LANGUAGES C)

find_package(wirelat 0.1 REQUIRED)

add_executable(wirelat-echo echo.c)
target_link_libraries(wirelat-echo PRIVATE wirelat::wirelat)
