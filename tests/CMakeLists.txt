set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/driver/CMakeLists.txt)
    add_subdirectory(driver)
endif()
