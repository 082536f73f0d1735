# The program for `./dev fuzz`. Only the preset "sanitize" links it, but every build compiles it, so that it stays sound.

add_library(ferrule_fuzz_entry OBJECT fuzz/libfuzzer/entry.cpp)
ferrule_configure(ferrule_fuzz_entry)
target_include_directories(ferrule_fuzz_entry PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ferrule_fuzz_entry PUBLIC ferrule_foundation)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    # The tests' own `operator new` throws where memory is short. The sanitizer's would end the process.
    add_executable(ferrule_fuzz fuzz/model_use.cpp fuzz/mutation.cpp fuzz/readers.cpp support/allocations.cpp)
    ferrule_configure(ferrule_fuzz)
    set_target_properties(ferrule_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_link_libraries(ferrule_fuzz PRIVATE ferrule_fuzz_entry ferrule_core)
    target_link_options(ferrule_fuzz PRIVATE -fsanitize=fuzzer)
    add_dependencies(ferrule_fuzz ferrule_modules)
endif()
