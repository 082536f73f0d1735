# Defines ferrule::ferrule, for C++ and C. The public headers need no other package.
include(${CMAKE_CURRENT_LIST_DIR}/ferrule-targets.cmake)
