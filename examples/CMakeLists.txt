function(ferrule_add_example name)
    add_executable(${name} ${ARGN})
    ferrule_configure(${name})
    target_link_libraries(${name} PRIVATE ferrule::ferrule)
endfunction()

ferrule_add_example(tour tour.cpp)
ferrule_add_example(upscale upscale/upscale.cpp)
