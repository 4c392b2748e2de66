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

set(pytest env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /usr/bin/python3 -B -m pytest -q
    -p pytest_rerunfailures --second-try=${PROJECT_BINARY_DIR}/tests/first-tries.log)
set(on_veth ${PROJECT_SOURCE_DIR}/scripts/as-root ${pytest} tests/scenarios)
wirelat_test(veth.timed ${on_veth} -m timed)
wirelat_test(veth.untimed ${on_veth} -m "not timed")
wirelat_test(lab ${pytest} tests/lab)
wirelat_test(install ${pytest} tests/install)
wirelat_test(vm.crowded ${PROJECT_SOURCE_DIR}/scripts/vm --crowded -- ${pytest} tests/crowded)
set(in_guest --timeout 840 -- ${pytest} tests/scenarios tests/driver)
wirelat_test(vm.6.12 ${PROJECT_SOURCE_DIR}/scripts/vm --kernel 6.12 ${in_guest})
wirelat_test(vm.6.1 ${PROJECT_SOURCE_DIR}/scripts/vm --kernel 6.1 ${in_guest} -m "not one_kernel")

# Two tests run side by side, the guests first, and clang-tidy takes what CPU time they leave.
set_tests_properties(vm.6.1 vm.6.12 PROPERTIES COST 2)
set_tests_properties(lint.clang-tidy PROPERTIES COST 1)
set_tests_properties(lab vm.crowded PROPERTIES DEPENDS "vm.6.1;vm.6.12")
set_tests_properties(lint.sparse PROPERTIES DEPENDS lab)
set_tests_properties(veth.timed PROPERTIES RUN_SERIAL ON)
