#include "capi/handles.hpp"
#include "runtime/view.hpp"

struct ferrule_access {
    ferrule::detail::HostView view;
};

namespace ferrule::capi {
namespace {

/// Every tensor of the C API is contiguous, so its bytes can be copied at once.
detail::HostView open_whole(const ferrule_tensor* tensor, Intent intent, const void* elements, std::size_t bytes) {
    const Tensor& whole = given(tensor, "tensor").value;
    const std::size_t needed = ferrule_tensor_bytes(tensor);
    require(to_bytes(elements, bytes, "elements").size() == needed, "a tensor of {} {} has {} bytes, not {}",
            to_string(whole.dtype()), to_string(whole.shape()), needed, bytes);
    return runtime::TensorAccess::view(whole, intent);
}

}  // namespace

std::vector<Tensor> to_tensors(ferrule_tensor* const* tensors, std::size_t count, const char* name) {
    std::vector<Tensor> values;
    for (const ferrule_tensor* const tensor : given(tensors, count, name)) {
        require(tensor != nullptr, "`{}[{}]` is null", name, values.size());
        values.push_back(tensor->value);
    }
    return values;
}

ImageFormat to_image_format(const ferrule_image_format* format) {
    const ferrule_image_format known = read_options(format);
    ImageFormat result{.layout = to_enum(known.layout, ImageLayout::nhwc, "layout"),
                       .channels = to_enum(known.channels, ChannelOrder::grey, "channels"),
                       .alpha = has_flag(known.flags, FERRULE_IMAGE_ALPHA),
                       .dtype = known.dtype == 0 ? f32 : to_dtype(known.dtype),
                       .transfer = to_enum(known.transfer, TransferCurve::linear, "transfer")};
    if (known.range != nullptr) result.range = ValueRange{known.range[0], known.range[1]};
    if (known.mean != nullptr) std::copy_n(known.mean, 3, result.mean.begin());
    if (known.deviation != nullptr) std::copy_n(known.deviation, 3, result.deviation.begin());
    return result;
}

}  // namespace ferrule::capi

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_tensor_create(ferrule_dtype dtype, const int64_t* shape, size_t rank, const void* elements,
                                     size_t bytes, ferrule_tensor** tensor) {
    return create(tensor, [&] {
        if (elements == nullptr) return Tensor::zeros(to_dtype(dtype), to_shape(shape, rank));
        return Tensor::from_bytes(to_dtype(dtype), to_shape(shape, rank), to_bytes(elements, bytes, "elements"));
    });
}

ferrule_status ferrule_tensor_create_on_device(const ferrule_device* device, ferrule_dtype dtype, const int64_t* shape,
                                               size_t rank, ferrule_tensor** tensor) {
    return create(tensor,
                  [&] { return Tensor::zeros(to_dtype(dtype), to_shape(shape, rank), given(device, "device").value); });
}

void ferrule_tensor_destroy(ferrule_tensor* tensor) {
    delete tensor;
}

ferrule_dtype ferrule_tensor_dtype(const ferrule_tensor* tensor) {
    return tensor != nullptr ? from_dtype(tensor->value.dtype()) : 0;
}

size_t ferrule_tensor_rank(const ferrule_tensor* tensor) {
    return tensor != nullptr ? tensor->value.shape().size() : 0;
}

const int64_t* ferrule_tensor_shape(const ferrule_tensor* tensor) {
    return tensor != nullptr ? tensor->value.shape().data() : nullptr;
}

size_t ferrule_tensor_bytes(const ferrule_tensor* tensor) {
    return tensor != nullptr ? tensor->value.size() * size_of(tensor->value.dtype()) : 0;
}

ferrule_status ferrule_tensor_read(const ferrule_tensor* tensor, void* elements, size_t bytes) {
    return guard([&] {
        const detail::HostView source = open_whole(tensor, Intent::read, elements, bytes);
        std::copy_n(source.data(), bytes, static_cast<std::byte*>(elements));
    });
}

ferrule_status ferrule_tensor_write(ferrule_tensor* tensor, const void* elements, size_t bytes) {
    return guard([&] {
        const detail::HostView target = open_whole(tensor, Intent::overwrite, elements, bytes);
        std::copy_n(static_cast<const std::byte*>(elements), bytes, target.data());
    });
}

ferrule_status ferrule_tensor_wait(const ferrule_tensor* tensor, uint64_t nanoseconds, bool* done) {
    return guard([&] {
        const std::chrono::nanoseconds timeout(std::min<std::uint64_t>(nanoseconds, INT64_MAX));
        const bool has_ended = given(tensor, "tensor").value.ready().wait_for(timeout);
        if (done != nullptr) *done = has_ended;
    });
}

ferrule_status ferrule_tensor_access(const ferrule_tensor* tensor, ferrule_intent intent, ferrule_access** access) {
    return create(access, [&] {
        return runtime::TensorAccess::view(given(tensor, "tensor").value, to_enum(intent, Intent::overwrite, "intent"));
    });
}

void* ferrule_access_elements(const ferrule_access* access) {
    return access != nullptr ? access->view.data() : nullptr;
}

void ferrule_access_destroy(ferrule_access* access) {
    delete access;
}

ferrule_status ferrule_load_image(const char* path, const ferrule_image_format* format, ferrule_tensor** image) {
    return create(image, [&] { return load_image(to_path(path), to_image_format(format)); });
}

ferrule_status ferrule_save_image(const char* path, const ferrule_tensor* image, const ferrule_image_format* format) {
    return guard([&] { save_image(to_path(path), given(image, "image").value, to_image_format(format)); });
}
