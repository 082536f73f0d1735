#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrule/graph.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule::nn {

/// One tensor for each sample of a data set, all of one type and shape. It is a shared handle.
class FERRULE_API Column {
public:
    /// The samples lie along the first axis of a tensor, which must not change while batches are made.
    Column(const Tensor& samples);
    /// `read(i)` makes sample `i` when it is needed. Several threads may call it at once.
    Column(std::int64_t count, DType dtype, Shape shape, std::function<Tensor(std::int64_t)> read);

    std::int64_t size() const { return count_; }
    DType dtype() const { return dtype_; }
    /// Of one sample.
    const Shape& shape() const { return shape_; }
    /// The given samples along a new first axis. Blocks. Throws InvalidArgument if an index is out of range.
    Tensor gather(std::span<const std::int64_t> indices) const;

private:
    std::int64_t count_ = 0;
    DType dtype_;
    Shape shape_;
    std::function<Tensor(std::span<const std::int64_t>)> gather_;
};

/// The inputs of a model, and last the targets.
class FERRULE_API Dataset {
public:
    /// Throws InvalidArgument unless there are at least two columns, all with the same number of samples, and that not
    /// 0.
    explicit Dataset(std::vector<Column> columns);
    Dataset(const Column& inputs, const Column& targets) : Dataset(std::vector{inputs, targets}) {}

    std::int64_t size() const { return std::ssize(samples_); }
    const std::vector<Column>& columns() const { return columns_; }
    /// Which samples of the columns it consists of.
    const std::vector<std::int64_t>& samples() const { return samples_; }
    /// What a batch holds: "input", "input1", ... and "target", whose first extent is named "batch".
    std::vector<Port> ports() const;

    /// Holds a share of the samples back, at random but at least one, and gives the rest and those.
    std::pair<Dataset, Dataset> split(double held_back, std::uint64_t seed = 0) const;

private:
    std::vector<Column> columns_;
    std::vector<std::int64_t> samples_;
};

struct BatchOptions {
    /// With a seed, the order is shuffled, and depends on nothing else.
    std::optional<std::uint64_t> seed{};
    /// The number of the batch to start with.
    std::int64_t first = 0;
    /// Cuts the order into batches for this many ranks in turn, and gives those of one. Its last may then be empty.
    int ranks = 1;
    int rank = 0;
};

/// Goes through a data set once. Other threads prepare the next batches while the present one is in use.
class FERRULE_API Batches {
public:
    Batches(Dataset data, std::int64_t batch_size, const BatchOptions& options = {});

    /// The number of all batches. The last may be short.
    std::int64_t count() const;
    /// A tensor for each column, or nothing after the last batch. Blocks until it is ready, and throws what reading
    /// did.
    std::optional<std::vector<Tensor>> next();

private:
    void prefetch();

    Dataset data_;
    std::vector<std::int64_t> order_;
    std::int64_t batch_size_;
    BatchOptions options_;
    std::int64_t requested_;
    std::deque<std::future<std::vector<Tensor>>> pending_;
};

}  // namespace ferrule::nn
