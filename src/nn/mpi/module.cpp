#include <algorithm>
#include <exception>

#include <mpi.h>

#include "base/error.hpp"
#include "nn/ranks.hpp"

namespace ferrule::nn {
namespace {

/// MPI counts in an int.
constexpr std::size_t max_message = std::size_t{1} << 28U;

void check(int status) {
    require<DeviceError>(status == MPI_SUCCESS, "MPI failed with the code {}; another rank may have died", status);
}

class MpiRanks final : public Ranks {
public:
    MpiRanks() {
        check(MPI_Initialized(&was_started_));
        int granted = 0;
        if (was_started_ == 0) check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted));
        check(MPI_Comm_dup(MPI_COMM_WORLD, &world_));
        check(MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN));
        check(MPI_Comm_rank(world_, &rank_));
        check(MPI_Comm_size(world_, &size_));
    }
    MpiRanks(const MpiRanks&) = delete;
    MpiRanks& operator=(const MpiRanks&) = delete;

    /// Ending MPI waits for all ranks. One that has failed must just exit, so that the launcher stops the others.
    ~MpiRanks() override {
        if (was_started_ == 0 && std::uncaught_exceptions() == 0) MPI_Finalize();
    }

    int rank() const override { return rank_; }
    int size() const override { return size_; }
    void sum(std::span<float> numbers) const override { sum(numbers, MPI_FLOAT); }
    void sum(std::span<double> numbers) const override { sum(numbers, MPI_DOUBLE); }

private:
    /// `MPI_Allreduce` may round differently on each rank, and the copies of the model would drift apart.
    template <class T>
    void sum(std::span<T> numbers, MPI_Datatype type) const {
        for (std::size_t first = 0; first < numbers.size(); first += max_message) {
            T* data = &numbers[first];
            const auto count = static_cast<int>(std::min(max_message, numbers.size() - first));
            check(MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : data, data, count, type, MPI_SUM, 0, world_));
            check(MPI_Bcast(data, count, type, 0, world_));
        }
    }

    int was_started_ = 0;
    MPI_Comm world_ = MPI_COMM_NULL;
    int rank_ = 0;
    int size_ = 1;
};

}  // namespace
}  // namespace ferrule::nn

void ferrule_join_ranks(std::shared_ptr<const ferrule::nn::Ranks>* ranks) {
    *ranks = std::make_shared<ferrule::nn::MpiRanks>();
}
