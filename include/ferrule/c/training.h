#pragma once

#include "ferrule/c/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// An ONNX model to train, whose float initialisers are its parameters. One thread at a time may use it.
typedef struct ferrule_trainable ferrule_trainable;

/// These read as `ferrule_load_onnx` and `ferrule_load_onnx_from_memory` do.
FERRULE_API ferrule_status ferrule_trainable_load(const char* path, ferrule_trainable** model);
FERRULE_API ferrule_status ferrule_trainable_load_from_memory(const void* contents, size_t bytes,
                                                              ferrule_trainable** model);
FERRULE_API void ferrule_trainable_destroy(ferrule_trainable* model);

/// Keeps the parameters whose names start with `prefix` as they are in later trainers. Fails if there is none.
FERRULE_API ferrule_status ferrule_trainable_freeze(ferrule_trainable* model, const char* prefix);

typedef int32_t ferrule_loss;
enum {
    FERRULE_LOSS_L2 = 0,
    FERRULE_LOSS_L1 = 1,
    FERRULE_LOSS_HUBER = 2,
    FERRULE_LOSS_CROSS_ENTROPY = 3,         ///< Of logits, or of what a final Softmax is given.
    FERRULE_LOSS_BINARY_CROSS_ENTROPY = 4,  ///< Of logits, or of what a final Sigmoid is given.
};

/// They compute what PyTorch's of the same names do.
typedef int32_t ferrule_optimizer;
enum {
    FERRULE_OPTIMIZER_ADAM = 0,
    FERRULE_OPTIMIZER_ADAMW = 1,
    FERRULE_OPTIMIZER_SGD = 2,
    FERRULE_OPTIMIZER_RMS_PROP = 3,
};

typedef struct ferrule_train_options {
    size_t size;
    ferrule_loss loss;
    ferrule_optimizer optimizer;
    /// By default 0.001.
    double learning_rate;
    /// For SGD and RMSProp.
    double momentum;
    /// One number. By default 0.01 for AdamW, and 0 for the others.
    const double* weight_decay;
    /// Two, for Adam and AdamW. By default 0.9 and 0.999.
    const double* betas;
    /// The greatest Euclidean length of all gradients together. By default there is none.
    double clip_norm;
    /// Of dropout.
    uint64_t seed;
    /// A precision of f16 or bf16 is mixed precision.
    const ferrule_compile_options* compile;
} ferrule_train_options;

/// The forward pass, the backward pass and the update as one program, over a state with copies of the parameters.
/// One thread at a time may use it.
typedef struct ferrule_trainer ferrule_trainer;

/// A batch is a tensor for each of the model's inputs and last the targets, with the samples along their first axes.
/// `example` gives only their types and shapes, and later batches may have any number of samples. May compile and
/// block.
FERRULE_API ferrule_status ferrule_trainer_create(const ferrule_trainable* model, const ferrule_device* device,
                                                  ferrule_tensor* const* example, size_t count,
                                                  const ferrule_train_options* options, ferrule_trainer** trainer);
FERRULE_API void ferrule_trainer_destroy(ferrule_trainer* trainer);

/// Takes one step, and gives the loss before it as a tensor of rank 0, unless `loss` is null. It compiles and blocks as
/// `ferrule_program_call` does.
FERRULE_API ferrule_status ferrule_trainer_step(ferrule_trainer* trainer, ferrule_tensor* const* batch, size_t count,
                                                ferrule_tensor** loss);

/// The step itself, to plan, bind and record.
FERRULE_API ferrule_status ferrule_trainer_program(const ferrule_trainer* trainer, ferrule_program** program);
/// Another handle of the trainer's own state: the parameters, under their names, and all else that training remembers.
FERRULE_API ferrule_status ferrule_trainer_state(const ferrule_trainer* trainer, ferrule_state** state);
/// Copies the parameters from that state into the model, and gives the model for inference, to save or compile. Its
/// program needs a state: a new one, or the trainer's to follow further steps. Blocks.
FERRULE_API ferrule_status ferrule_trainer_graph(ferrule_trainer* trainer, ferrule_graph** graph);

#ifdef __cplusplus
}
#endif
