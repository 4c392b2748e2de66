# The build has the layout of an installation, so that one launcher serves both.
configure_file(launcher.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/latency-drill COPYONLY)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/wirelat/trace)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/wirelat/trace/drill SYMBOLIC)
