#include <cstring>

#include "common.hpp"

namespace ferrule::python {
namespace {

const char* class_name(const Error& error) {
    if (dynamic_cast<const InvalidArgument*>(&error) != nullptr) return "InvalidArgument";
    if (dynamic_cast<const FileError*>(&error) != nullptr) return "FileError";
    if (dynamic_cast<const OverBudget*>(&error) != nullptr) return "OverBudget";
    if (dynamic_cast<const Unsupported*>(&error) != nullptr) return "Unsupported";
    if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) return "OutOfMemory";
    if (dynamic_cast<const DeviceError*>(&error) != nullptr) return "DeviceError";
    return dynamic_cast<const nn::Diverged*>(&error) != nullptr ? "Diverged" : "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
    std::rethrow_exception(thrown);
} catch (const Error& error) {
    // A name from a model, or a path, need not be UTF-8.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    const nb::object raised = nb::module_::import_("ferrule._errors").attr(class_name(error))(message);
    if (const auto* const budget = dynamic_cast<const OverBudget*>(&error)) {
        raised.attr("smallest_budget") = budget->smallest_budget();
    }
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

}  // namespace
}  // namespace ferrule::python

NB_MODULE(_native, module) {
    using namespace ferrule::python;
    // A module that is written in Python refers to its globals, and they to it, in a cycle that outlasts the
    // interpreter.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    module.attr("_version") = ferrule_version();
    for (const auto define : {define_devices, define_tensors, define_graphs, define_programs, define_elementwise,
                              define_movement, define_reductions, define_networks, define_control}) {
        define(module);
    }
    nb::module_ training = module.def_submodule("_nn");
    define_modules(training);
    define_training(training);
}
