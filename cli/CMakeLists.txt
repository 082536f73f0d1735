find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

ferrule_sources(sources .)
add_executable(ferrule_cli ${sources})
ferrule_configure(ferrule_cli)
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_link_libraries(ferrule_cli PRIVATE ferrule::ferrule ferrule_process CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

# These two hold the large header-only libraries and nothing that is hot. Unoptimised, they build in half the time.
set_source_files_properties(arguments.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)
