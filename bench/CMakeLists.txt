add_executable(bench_runtime runtime.cpp heap_count.cpp)
ferrule_configure(bench_runtime)
target_include_directories(bench_runtime PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_runtime PRIVATE ferrule::ferrule)
