#include "loan.hpp"

namespace ferrule::python {
namespace {

using nn::Trainer;
using Count = std::int64_t;

/// The Python class `Dataset`, with the arrays that it reads.
struct LentDataset {
    std::shared_ptr<Loan> loan;
    nn::Dataset value;
};

template <class Options>
void define_adam(nb::module_& module, const char* name, nn::Optimizer (*make)(double, const Options&)) {
    const Options usual;
    module.def(
        name,
        [make](double rate, double beta1, double beta2, double epsilon, double decay) {
            return make(rate, {beta1, beta2, epsilon, decay});
        },
        "learning_rate"_a, nb::kw_only(), "beta1"_a = usual.beta1, "beta2"_a = usual.beta2, "epsilon"_a = usual.epsilon,
        "weight_decay"_a = usual.weight_decay);
}

void define_optimizers(nb::module_& module) {
    nb::class_<nn::Optimizer>(module, "Optimizer",
                              "A rule for changing parameters, as PyTorch's of the same name does.")
        .def_ro("learning_rate", &nn::Optimizer::learning_rate);
    module.def(
        "sgd",
        [](double rate, double momentum, bool nesterov, double decay) {
            return nn::sgd(rate, {momentum, nesterov, decay});
        },
        "learning_rate"_a, nb::kw_only(), "momentum"_a = 0.0, "nesterov"_a = false, "weight_decay"_a = 0.0);
    define_adam(module, "adam", nn::adam);
    define_adam(module, "adamw", nn::adamw);
    module.def(
        "rms_prop",
        [](double rate, double alpha, double epsilon, double momentum, double decay) {
            return nn::rms_prop(rate, {alpha, epsilon, momentum, decay});
        },
        "learning_rate"_a, nb::kw_only(), "alpha"_a = 0.99, "epsilon"_a = 1e-8, "momentum"_a = 0.0,
        "weight_decay"_a = 0.0);
    module.def("step_schedule", nn::step_schedule, "period"_a, "factor"_a,
               "Multiplies by `factor` after every `period` steps.");
    module.def("cosine_schedule", nn::cosine_schedule, "total"_a, "last"_a = 0.0,
               "Falls from 1 to `last` along half a cosine.");
    module.def("linear_schedule", nn::linear_schedule, "total"_a, "last"_a = 0.0,
               "Falls from 1 to `last` along a line.");
    module.def("warm_up", nn::warm_up, "count"_a, "later"_a = nb::none(),
               "Rises to 1 in `count` steps, then follows `later`.");
}

void define_losses(nb::module_& module) {
    nb::class_<nn::Loss>(module, "Loss",
                         "What training minimises: the mean over a batch, from predictions and targets.")
        .def(nb::init<nn::Loss::Measure, nn::Loss::Measure>(), "value"_a, "accuracy"_a = nb::none())
        .def("__call__", &nn::Loss::operator(), "prediction"_a, "target"_a);
    module.def(
        "cross_entropy_loss", [](double smoothing) { return nn::cross_entropy_loss({smoothing}); }, nb::kw_only(),
        "label_smoothing"_a = 0.0, "Of [batch, classes, ...] logits, and integer classes or probabilities.");
    module.def("binary_cross_entropy_loss", nn::binary_cross_entropy_loss, "Of logits, and targets in [0, 1].");
    module.def("l1_loss", nn::l1_loss, "The mean absolute difference.");
    module.def("l2_loss", nn::l2_loss, "The mean squared difference.");
    module.def("huber_loss", nn::huber_loss, "delta"_a = 1.0, "Half the square up to `delta`, and linear from there.");
}

void define_dataset(nb::module_& module) {
    nb::class_<LentDataset>(module, "Dataset",
                            "A model's inputs and last the targets, with the samples along their first axes.")
        .def(
            "__init__",
            [](LentDataset* self, const nb::args& arrays) {
                auto loan = std::make_shared<Loan>();
                const std::vector<Tensor> tensors = loan->read(nb::cast<std::vector<Array>>(arrays));
                nn::Dataset data(std::vector<nn::Column>(tensors.begin(), tensors.end()));
                new (self) LentDataset{std::move(loan), std::move(data)};
            },
            nb::sig("def __init__(self, *arrays: numpy.typing.ArrayLike) -> None"), "It refers to arrays on the host.")
        .def("__len__", [](const LentDataset& self) { return self.value.size(); })
        .def(
            "ports", [](const LentDataset& self) { return self.value.ports(); }, "What a batch holds, for `Trainer`.")
        .def(
            "split",
            [](const LentDataset& self, double held_back, std::uint64_t seed) {
                const auto [rest, held] = self.value.split(held_back, seed);
                return std::pair(LentDataset{self.loan, rest}, LentDataset{self.loan, held});
            },
            "held_back"_a, "seed"_a = 0, "Holds a share of the samples back at random, and gives the rest and those.");
}

void define_metrics(nb::module_& module) {
    nb::class_<nn::Metrics>(module, "Metrics", "Means over samples.")
        .def_ro("loss", &nn::Metrics::loss)
        .def_ro("accuracy", &nn::Metrics::accuracy)
        .def("__repr__", [](const nn::Metrics& self) {
            return fmt::format("<loss {:.4g}{}>", self.loss,
                               self.accuracy ? fmt::format(", accuracy {:.4g}", *self.accuracy) : "");
        });
    nb::class_<nn::Epoch>(module, "Epoch")
        .def_ro("training", &nn::Epoch::training)
        .def_ro("validation", &nn::Epoch::validation);
    nb::class_<nn::Progress>(module, "Progress", "An epoch has ended when `done` equals `batches`.")
        .def_ro("epoch", &nn::Progress::epoch)
        .def_ro("done", &nn::Progress::done)
        .def_ro("batches", &nn::Progress::batches)
        .def_ro("metrics", &nn::Progress::metrics);
}

PlacedTensor take_step(const Trainer& trainer, const nb::args& arrays) {
    const Device device = trainer.program().device();
    Loan loan(device);
    const std::vector<Tensor> batch = loan.read(nb::cast<std::vector<Array>>(arrays));
    return {loan.finish([&] { return trainer.step(batch); }), device};
}

std::vector<nn::Epoch> fit_epochs(const Trainer& trainer, const LentDataset& data, Count epochs, Count batch_size,
                                  bool shuffle, const LentDataset* validation,
                                  const std::optional<std::filesystem::path>& checkpoint, bool resume,
                                  const std::function<void(nn::Progress)>& on_progress) {
    const auto report = [&](const nn::Progress& progress) {
        const nb::gil_scoped_acquire held;
        // Ctrl-C would otherwise have to wait for the last epoch.
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (on_progress) on_progress(progress);
    };
    return trainer.fit(data.value,
                       {.epochs = epochs,
                        .batch_size = batch_size,
                        .shuffle = shuffle,
                        .validation = validation != nullptr ? std::optional(validation->value) : std::nullopt,
                        .checkpoint = checkpoint.value_or(""),
                        .resume = resume,
                        .on_progress = report});
}

void define_trainer(nb::module_& module) {
    nb::class_<Trainer>(module, "Trainer",
                        "Trains a model, with each step as one program. One thread at a time may use it.")
        .def(
            "__init__",
            [](Trainer* self, const nn::Module& model, const nn::Loss& loss, const nn::Optimizer& optimizer,
               const std::vector<Port>& batch, const Device& device, const nn::Schedule& schedule, double clip_norm,
               double clip_value, std::uint64_t seed, Precision precision, bool reproducible, std::uint64_t budget,
               const std::vector<std::string>& f32_nodes) {
                new (self) Trainer(model, loss, optimizer, batch, device,
                                   {.schedule = schedule,
                                    .clip_norm = clip_norm,
                                    .clip_value = clip_value,
                                    .seed = seed,
                                    .compile = {.precision = precision,
                                                .reproducible = reproducible,
                                                .memory_budget = budget,
                                                .f32_nodes = f32_nodes}});
            },
            "model"_a, "loss"_a, "optimizer"_a, "batch"_a, "device"_a, nb::kw_only(), "schedule"_a = nb::none(),
            "clip_norm"_a = 0.0, "clip_value"_a = 0.0, "seed"_a = 0, "precision"_a = "graph", "reproducible"_a = false,
            "memory_budget"_a = 0, "f32_nodes"_a = nb::tuple(), WithoutGil(),
            "`batch` describes the inputs and last the targets. A precision of 'f16' or 'bf16' is mixed precision.")
        .def("step", take_step, nb::sig("def step(self, *batch: numpy.typing.ArrayLike) -> ferrule._native.Tensor"),
             "Takes one step, and gives the loss before it.")
        .def("fit", fit_epochs, "data"_a, nb::kw_only(), "epochs"_a = 1, "batch_size"_a = 32, "shuffle"_a = true,
             "validation"_a = nb::none(), "checkpoint"_a = nb::none(), "resume"_a = false, "on_progress"_a = nb::none(),
             WithoutGil(), "Trains for some epochs, stores the result in the model, and gives each epoch's metrics.")
        .def(
            "evaluate",
            [](const Trainer& self, const LentDataset& data, Count batch_size) {
                return self.evaluate(data.value, batch_size);
            },
            "data"_a, nb::kw_only(), "batch_size"_a = 256, WithoutGil(), "The loss and accuracy in inference mode.")
        .def("store", &Trainer::store, WithoutGil(), "Copies the parameters from the state into the model.")
        .def_prop_ro("program", &Trainer::program, nb::rv_policy::copy, "The step itself.")
        .def_prop_ro("state", &Trainer::state, nb::rv_policy::copy,
                     "The parameters, and all else that training remembers.");
}

}  // namespace

void define_training(nb::module_& module) {
    define_optimizers(module);
    define_losses(module);
    define_dataset(module);
    define_metrics(module);
    define_trainer(module);
}

}  // namespace ferrule::python
