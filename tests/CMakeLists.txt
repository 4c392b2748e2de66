set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(unit)
add_subdirectory(scenarios)
add_subdirectory(driver)
add_subdirectory(fuzz)

function(wirelat_test name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1100)
endfunction()

foreach(linter clang-format clang-tidy checkpatch sparse ruff mypy shellcheck)
    wirelat_test(lint.${linter} ${PROJECT_SOURCE_DIR}/scripts/lint ${linter})
endforeach()

set(pytest /usr/bin/python3 -B -m pytest -q)
wirelat_test(veth ${PROJECT_SOURCE_DIR}/scripts/as-root ${pytest} tests/scenarios)
wirelat_test(lab ${pytest} tests/lab)
wirelat_test(install ${pytest} tests/install)
wirelat_test(vm.crowded ${PROJECT_SOURCE_DIR}/scripts/vm --crowded -- ${pytest} tests/crowded)
foreach(kernel 6.1 6.12)
    wirelat_test(vm.${kernel} ${PROJECT_SOURCE_DIR}/scripts/vm --kernel ${kernel} --timeout 840 --
                 ${pytest} tests/scenarios tests/driver)
    set_tests_properties(vm.${kernel} PROPERTIES COST 2)
endforeach()

# The two guests run side by side, and clang-tidy takes what CPU time the others leave.
set_tests_properties(lint.clang-tidy PROPERTIES COST 1)
set_tests_properties(lab vm.crowded PROPERTIES DEPENDS "vm.6.1;vm.6.12")
set_tests_properties(lint.sparse PROPERTIES DEPENDS lab)

# It times what it runs.
set_tests_properties(veth PROPERTIES RUN_SERIAL ON)
