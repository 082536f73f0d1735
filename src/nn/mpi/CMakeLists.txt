set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
    message(STATUS "Ferrule: no MPI, so training runs in one process")
    return()
endif()

ferrule_add_module(mpi module.cpp)
target_link_libraries(ferrule-mpi PRIVATE MPI::MPI_CXX)
