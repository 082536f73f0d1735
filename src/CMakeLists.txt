find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

# What the core and every module each hold a private copy of.
ferrule_sources(sources base kernel device)
add_library(ferrule_foundation STATIC ${sources})
ferrule_configure(ferrule_foundation)
target_include_directories(ferrule_foundation PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(ferrule_foundation PUBLIC FERRULE_BUILDING)
target_link_libraries(ferrule_foundation PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

# The tests link these objects directly, to reach what the shared library hides.
ferrule_sources(sources graph ops reference autodiff onnx compiler compiler/passes compiler/formulas compiler/lowering
    compiler/selection compiler/tiling runtime interop io nn linalg capi)
add_library(ferrule_core OBJECT ${sources})
ferrule_configure(ferrule_core)
# It completes a public class with types of its own, which g++ allows only in the file that it was given.
set_source_files_properties(graph/extent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ferrule_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR} PRIVATE ${STB_INCLUDE_DIR}
    ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(ferrule_core PUBLIC ferrule_foundation PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB
    ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})

add_library(ferrule SHARED)
add_library(ferrule::ferrule ALIAS ferrule)
ferrule_configure(ferrule)
target_link_libraries(ferrule PRIVATE ferrule_core)
target_include_directories(ferrule PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
ferrule_export(ferrule core.map)
# Until 1.0, each minor version may change the layout of the C++ API's structures.
set_target_properties(ferrule PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(ferrule_process STATIC EXCLUDE_FROM_ALL base/process/process.cpp)
ferrule_configure(ferrule_process)
target_include_directories(ferrule_process PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

add_custom_target(ferrule_modules)
add_dependencies(ferrule ferrule_modules)

add_subdirectory(backends/cpu)
add_subdirectory(backends/gpu)
add_subdirectory(backends/vulkan)
if(FERRULE_CUDA)
    add_subdirectory(backends/cuda)
endif()
if(FERRULE_MPI)
    add_subdirectory(nn/mpi)
endif()
