#include "ferrule/nn/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/math.hpp"

namespace ferrule::nn {
namespace {

constexpr std::size_t batches_ahead = 3;

/// `std::shuffle` differs between libraries.
std::vector<std::int64_t> shuffled(std::vector<std::int64_t> items, std::uint64_t seed) {
    for (std::size_t count = items.size(); count > 1; --count) {
        std::swap(items[count - 1], items[mix(mix(0, seed), count) % count]);
    }
    return items;
}

Shape batch_shape(std::size_t count, Shape sample) {
    sample.insert(sample.begin(), static_cast<std::int64_t>(count));
    return sample;
}

Tensor take_rows(const Tensor& samples, const Shape& shape, std::span<const std::int64_t> indices) {
    const Tensor batch = Tensor::zeros(samples.dtype(), batch_shape(indices.size(), shape));
    const auto length = static_cast<std::size_t>(element_count(shape));
    dispatch(samples.dtype(), [&]<class T>(std::type_identity<T>) {
        const Access<const T> source = samples.read<T>();
        const Access<T> target = batch.overwrite<T>();
        auto next = target.span().begin();
        for (const std::int64_t index : indices)
            next = std::copy_n(source.span().data() + (index * length), length, next);
    });
    return batch;
}

}  // namespace

Column::Column(const Tensor& samples) : dtype_(samples.dtype()) {
    require(samples.rank() > 0, "a tensor of samples needs an axis that counts them");
    count_ = samples.shape()[0];
    shape_.assign(samples.shape().begin() + 1, samples.shape().end());
    gather_ = [dense = samples.is_contiguous() ? samples : samples.clone(), shape = shape_](auto indices) {
        return take_rows(dense, shape, indices);
    };
}

Column::Column(std::int64_t count, DType dtype, Shape shape, std::function<Tensor(std::int64_t)> read)
    : count_(count), dtype_(dtype), shape_(std::move(shape)) {
    gather_ = [dtype, shape = shape_, read = std::move(read)](std::span<const std::int64_t> indices) {
        const Tensor batch = Tensor::zeros(dtype, batch_shape(indices.size(), shape));
        for (std::int64_t row = 0; row < std::ssize(indices); ++row) {
            const Tensor sample = read(indices[row]);
            if (sample.dtype() != dtype || sample.shape() != shape) {
                fail("sample {} is {} {}, but its column is {} {}", indices[row], to_string(sample.dtype()),
                     to_string(sample.shape()), to_string(dtype), to_string(shape));
            }
            batch.slice(0, row, row + 1).reshape(shape).copy_from(sample);
        }
        return batch;
    };
}

Tensor Column::gather(std::span<const std::int64_t> indices) const {
    for (const std::int64_t index : indices)
        require(index >= 0 && index < count_, "there is no sample {} among {}", index, count_);
    return gather_(indices);
}

Dataset::Dataset(std::vector<Column> columns) : columns_(std::move(columns)) {
    require(columns_.size() >= 2, "a data set needs inputs and targets");
    const std::int64_t count = columns_.back().size();
    for (const Column& column : columns_)
        require(column.size() == count, "there are {} inputs but {} targets", column.size(), count);
    require(count > 0, "the data set has no samples");
    samples_.resize(count);
    std::iota(samples_.begin(), samples_.end(), 0);
}

std::vector<Port> Dataset::ports() const {
    std::vector<Port> ports;
    for (const Column& column : columns_) {
        Extents shape{"batch"};
        shape.insert(shape.end(), column.shape().begin(), column.shape().end());
        ports.push_back({ports.empty() ? "input" : fmt::format("input{}", ports.size()), column.dtype(), shape});
    }
    ports.back().name = "target";
    return ports;
}

std::pair<Dataset, Dataset> Dataset::split(double held_back, std::uint64_t seed) const {
    require(held_back > 0 && held_back < 1, "the share to hold back is {}, but must lie between 0 and 1", held_back);
    require(size() >= 2, "one sample cannot be divided");
    const auto count = std::clamp<std::int64_t>(std::llround(held_back * static_cast<double>(size())), 1, size() - 1);
    const std::vector<std::int64_t> order = shuffled(samples_, seed);
    std::pair parts(*this, *this);
    parts.first.samples_.assign(order.begin() + count, order.end());
    parts.second.samples_.assign(order.begin(), order.begin() + count);
    return parts;
}

Batches::Batches(Dataset data, std::int64_t batch_size, const BatchOptions& options)
    : data_(std::move(data)),
      order_(options.seed ? shuffled(data_.samples(), *options.seed) : data_.samples()),
      batch_size_(std::min(batch_size, data_.size())),
      options_(options),
      requested_(options.first) {
    require(batch_size > 0, "the batch size is {}, but must be positive", batch_size);
    require(options.first >= 0, "there is no batch {}", options.first);
    require(options.rank >= 0 && options.rank < options.ranks, "there is no rank {} among {}", options.rank,
            options.ranks);
    prefetch();
}

std::int64_t Batches::count() const {
    return ceil_div(data_.size(), batch_size_ * options_.ranks);
}

void Batches::prefetch() {
    for (; pending_.size() < batches_ahead && requested_ < count(); ++requested_) {
        const std::int64_t start = ((requested_ * options_.ranks) + options_.rank) * batch_size_;
        const auto first = order_.begin() + std::min(start, data_.size());
        std::vector indices(first, first + std::min<std::int64_t>(batch_size_, order_.end() - first));
        pending_.push_back(std::async(std::launch::async, [columns = data_.columns(), indices = std::move(indices)] {
            std::vector<Tensor> batch;
            batch.reserve(columns.size());
            for (const Column& column : columns) batch.push_back(column.gather(indices));
            return batch;
        }));
    }
}

std::optional<std::vector<Tensor>> Batches::next() {
    if (pending_.empty()) return std::nullopt;
    std::future<std::vector<Tensor>> batch = std::move(pending_.front());
    pending_.pop_front();
    prefetch();
    return batch.get();
}

}  // namespace ferrule::nn
