add_executable(bench_runtime runtime.cpp ${PROJECT_SOURCE_DIR}/tests/support/allocations.cpp)
ferrule_configure(bench_runtime)
target_include_directories(bench_runtime PRIVATE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_runtime PRIVATE ferrule::ferrule)

add_executable(bench_kernels kernels.cpp)
ferrule_configure(bench_kernels)
target_include_directories(bench_kernels PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_kernels PRIVATE ferrule::ferrule)
