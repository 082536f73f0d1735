# The tests of threads under ThreadSanitizer, which `./dev threads` builds and runs. Only the code that threads share is
# compiled again: the runtime, and the CPU's queue, memory and strips. The rest comes from the ordinary build.

# Gives `target` the code of `original`, of which the sources that match `pattern` are instrumented.
function(ferrule_sanitize target original pattern)
    ferrule_configure(${target})
    # They lie apart, so that the program finds this CPU module and no other back end.
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/threads LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/threads)
    get_target_property(sources ${original} SOURCES)
    list(FILTER sources INCLUDE REGEX ${pattern})
    ferrule_sources(device_sources ${PROJECT_SOURCE_DIR}/src/device)
    target_sources(${target} PRIVATE ${sources} ${device_sources})
    target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:${original},COMPILE_DEFINITIONS>)
    target_compile_options(${target} PRIVATE -fsanitize=thread -O0 -g1)
    target_precompile_headers(${target} PRIVATE
        <algorithm> <condition_variable> <filesystem> <functional> <map> <memory> <variant> <vector> <fmt/core.h>)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${target})
    # Highway's intrinsics need their constants folded.
    list(FILTER sources INCLUDE REGEX "_loops[.]cpp")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

    # The ordinary objects come last, so that the linker keeps the instrumented copy of each inline function.
    target_link_libraries(${target} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${original}>,EXCLUDE,${pattern}|unity_(runtime|cpu|strips)_|pch>")
    target_link_options(${target} PRIVATE -fsanitize=thread)
    add_dependencies(${target} ${original})
endfunction()

find_package(hwy CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(ferrule_thread_cpu MODULE)
ferrule_sanitize(ferrule_thread_cpu ferrule-cpu "(cpu|cpu[.]dir|strips)/([.]/)?[a-z_]+[.]cpp")
ferrule_export(ferrule_thread_cpu module.map)
set_target_properties(ferrule_thread_cpu PROPERTIES OUTPUT_NAME ferrule-cpu)
target_link_libraries(ferrule_thread_cpu PRIVATE ferrule_foundation hwy::hwy OpenMP::OpenMP_CXX)

# Through an interface library, the core passes on what it needs but not its objects.
add_library(ferrule_core_needs INTERFACE)
target_link_libraries(ferrule_core_needs INTERFACE ferrule_core)
add_executable(ferrule_thread_tests runtime/threads_test.cpp)
ferrule_sanitize(ferrule_thread_tests ferrule_core "/runtime/[a-z_]+[.]cpp")
target_include_directories(ferrule_thread_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ferrule_thread_tests PRIVATE ferrule_core_needs GTest::gmock GTest::gtest_main)
add_dependencies(ferrule_thread_tests ferrule_thread_cpu)
