#include "ferrule/nn/launch.hpp"

#include "base/error.hpp"
#include "base/system.hpp"
#include "nn/group.hpp"

namespace ferrule::nn {

Group launched_group() {
    // The launchers of Open MPI and of MPICH set these.
    const auto count =
        environment_variable("OMPI_COMM_WORLD_SIZE").value_or(environment_variable("PMI_SIZE").value_or("1"));
    if (count == "1") return {};
    std::shared_ptr<const Ranks> ranks;
    try {
        reinterpret_cast<decltype(&ferrule_join_ranks)>(load_symbol(own_folder(), "ferrule-mpi", "ferrule_join_ranks"))(
            &ranks);
    } catch (const Error&) {
        rethrow_with_context(fmt::format("{} ranks were started, but they cannot use MPI", count));
    }
    return group_of(std::move(ranks));
}

}  // namespace ferrule::nn
