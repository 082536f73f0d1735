cmake_minimum_required(VERSION 3.22)
project(ferrule VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Neural networks inside an application, on any GPU")

option(FERRULE_BUILD_CLI "Build the ferrule command" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_BUILD_EXAMPLES "Build the examples and the benchmark programs" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_BUILD_TESTS "Build the tests" OFF)
option(FERRULE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
    # -O3 is slower to build, and the hot loops are written out by hand.
    string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()

include(cmake/Targets.cmake)

add_subdirectory(src)
if(FERRULE_BUILD_CLI)
    add_subdirectory(cli)
endif()
if(FERRULE_BUILD_EXAMPLES)
    add_subdirectory(examples)
    add_subdirectory(bench)
endif()
if(FERRULE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
