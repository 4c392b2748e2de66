cmake_minimum_required(VERSION 3.25)
project(wirelat VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Line tables serve a profile, and the rest would take a quarter of the build. Debug has it all.
add_compile_options($<$<CONFIG:RelWithDebInfo>:-g1>)
add_compile_definitions(WIRELAT_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
foreach(package libbpf libxdp libmnl libpcap ncursesw prometheus-cpp-pull sqlite3)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/Bpf.cmake)

# For sources that run once, where optimising the libraries' templates would take most of the build.
function(wirelat_unoptimised)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

add_subdirectory(bpf)
add_subdirectory(user)
add_subdirectory(trace)
add_subdirectory(scripts/benchmarks)

include(cmake/Install.cmake)

option(BUILD_TESTING "Build the tests" OFF)
if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
