find_package(hwy CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

ferrule_sources(sources . strips contraction)
ferrule_add_module(cpu ${sources})
target_link_libraries(ferrule-cpu PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# Each instruction set costs one more compilation of every vector loop, so only those that matter are kept.
target_compile_definitions(ferrule-cpu PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
