# -P keeps the working directory, which may be anyone's, off root's module path.
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/latency-drill
    CONTENT "#!/bin/sh
PYTHONPATH='${PROJECT_SOURCE_DIR}/trace' exec /usr/bin/python3 -B -P -m drill \"$@\"
"
    FILE_PERMISSIONS
        OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
