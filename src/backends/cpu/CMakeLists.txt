find_package(hwy CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

ferrule_sources(sources . strips contraction)
ferrule_add_module(cpu ${sources})
target_link_libraries(ferrule-cpu PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# Each instruction set costs one more compilation of every vector loop, so only those that matter are kept.
target_compile_definitions(ferrule-cpu PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")

# Under a sanitizer clang cannot vectorise these loops, and would say so.
set_source_files_properties(strips/integer_loops.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

if(NOT FERRULE_ONEDNN)
    return()
endif()
# oneDNN's own CMake package fails outright without OpenCL's development files, which the CPU has no use for.
find_path(FERRULE_DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(FERRULE_DNNL_LIBRARY dnnl)
if(FERRULE_DNNL_INCLUDE_DIR AND FERRULE_DNNL_LIBRARY)
    ferrule_sources(sources onednn)
    ferrule_add_module(onednn ${sources})
    target_include_directories(ferrule-onednn SYSTEM PRIVATE ${FERRULE_DNNL_INCLUDE_DIR})
    target_link_libraries(ferrule-onednn PRIVATE ${FERRULE_DNNL_LIBRARY} OpenMP::OpenMP_CXX)
else()
    message(STATUS "oneDNN was not found, so the CPU will have Ferrule's own provider alone")
endif()
