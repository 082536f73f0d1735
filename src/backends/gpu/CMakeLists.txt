ferrule_sources(sources .)
add_library(ferrule_gpu STATIC EXCLUDE_FROM_ALL ${sources})
ferrule_configure(ferrule_gpu)
target_link_libraries(ferrule_gpu PUBLIC ferrule_foundation)
