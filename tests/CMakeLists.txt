find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# One program holds all tests. It lies beside the modules, because it holds the core that looks for them there.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
set(FERRULE_TEST_FOLDERS ".*" CACHE STRING "The folders of tests to build, as a regular expression")
list(FILTER folders INCLUDE REGEX "/(support|${FERRULE_TEST_FOLDERS})$")
ferrule_sources(sources ${folders})
add_executable(ferrule_tests ${sources})
ferrule_configure(ferrule_tests)
set_target_properties(ferrule_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(ferrule_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ferrule_tests PRIVATE ferrule_core ferrule_vulkan_barriers GTest::gmock GTest::gtest_main)
target_link_libraries(ferrule_tests PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(ferrule_tests PRIVATE -O0)
target_precompile_headers(ferrule_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
add_dependencies(ferrule_tests ferrule_modules)
if(TARGET ferrule_cuda_codegen)
    target_link_libraries(ferrule_tests PRIVATE ferrule_cuda_codegen)
    set_source_files_properties(cuda/compile_test.cpp PROPERTIES COMPILE_DEFINITIONS FERRULE_HAS_CUDA=1)
endif()
# The tests of embedding act as an application, which links the loader.
find_library(VULKAN_LOADER vulkan)
if(TARGET ferrule-vulkan AND VULKAN_LOADER)
    target_link_libraries(ferrule_tests PRIVATE ${VULKAN_LOADER})
    file(GLOB sources CONFIGURE_DEPENDS interop/vulkan_*.cpp capi/bindings_test.cpp)
    set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS FERRULE_HAS_VULKAN=1
        COMPILE_OPTIONS -Wno-missing-field-initializers)
endif()

# Most tests keep one core busy compiling kernels, so they run in shards side by side.
foreach(shard RANGE 3)
    add_test(NAME library-${shard} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ferrule_tests --gtest_brief=1 --gtest_output=xml:${PROJECT_BINARY_DIR}/reports/library-${shard}.xml)
    set_tests_properties(library-${shard} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
endforeach()

include(programs.cmake)
include(threads.cmake)
include(fuzz.cmake)
