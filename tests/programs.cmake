# The command, the examples and the scripts are tested from outside, by pytest.

find_package(Python3 COMPONENTS Interpreter)
set(status "no Python")
if(Python3_FOUND)
    execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy, onnx, onnxruntime, PIL, pytest" RESULT_VARIABLE status ERROR_QUIET)
endif()

add_test(NAME programs COMMAND ${Python3_EXECUTABLE} -m pytest -q --junitxml=${PROJECT_BINARY_DIR}/reports/programs.xml
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(programs PROPERTIES ENVIRONMENT FERRULE_PROGRAMS=${PROJECT_BINARY_DIR}/bin)

if(NOT status EQUAL 0 OR NOT FERRULE_BUILD_CLI OR NOT FERRULE_BUILD_EXAMPLES)
    message(WARNING "The test 'programs' is disabled. It needs the command, the examples, and a Python3_EXECUTABLE "
        "with the packages of tests/requirements.txt.")
    set_tests_properties(programs PROPERTIES DISABLED ON)
endif()
