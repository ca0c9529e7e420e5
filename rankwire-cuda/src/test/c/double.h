/* What the doubles of the driver and of NCCL share. */
#pragma once
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Ends the process for what NVIDIA leaves undefined, since a real GPU would corrupt data or hang. */
#define VIOLATION(...) (fprintf(stderr, "CUDA double: " __VA_ARGS__), fputc('\n', stderr), _exit(86))

/* Tests read the counters and set the switches through doubleValue(). The order is that of Knob.java. */
enum {
    PINNED_BYTES, PAGEABLE_BYTES, DEVICE_TO_DEVICE_BYTES, ALLOCATED_BYTES, IPC_OPENS, IPC_MAPPINGS,
    NCCL_BYTES, NCCL_COLLECTIVES, NCCL_EXCHANGES, NCCL_COMMUNICATORS,
    STICKY_ERROR, REFUSE_IPC, FAIL_NCCL_KERNELS, STALL_NCCL,
    STALL_IPC,
    LOSE_NCCL_SENDS,
    FAIL_NCCL_INITS,
    NCCL_INITS, STALL_NCCL_ABORTS, REFUSE_EXPORT, FAULTY_STREAM, CAPTURING_STREAM, NCCL_VERSION_CODE_SHOWN,
    VALUE_COUNT
};
extern _Atomic long double_values[VALUE_COUNT];

/* Returns the device of the calling thread's context, or -1. */
int double_current_device(void);
int double_stream_device(CUstream stream);
/* Returns where the double keeps a range of device memory, or NULL. */
char *double_resolve(CUdeviceptr address, size_t bytes);
void double_enqueue(CUstream stream, void (*run)(void *), void *argument);
