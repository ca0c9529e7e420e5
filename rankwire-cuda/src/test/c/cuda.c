/*
 * A double of libcuda.so.1 that keeps the awkward rules. The host cannot touch a device pointer, a call needs the right
 * current context, a stream runs its work later on another thread, pageable copies are synchronous, a free waits for the
 * device, and an IPC handle opens only in another process, which must close it before the owner frees. Only cuMemAlloc's
 * memory has such a handle.
 */
#define _GNU_SOURCE
#include "double.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { DEVICES = 10, HEADER_BYTES = 4096, IMPORTERS = 64, MAX_STREAMS = 4096, DELAY_MICROS = 60, GARBAGE_BYTES = 8 << 20 };
static const size_t DEVICE_BYTES = 1UL << 30;

/* The first page of an allocation's file, which importers see too. */
struct header {
    long serial;
    _Atomic int importers[IMPORTERS];
};

struct range {
    char *start; /* inaccessible, unless it is pinned memory */
    size_t bytes;
    char *data; /* NULL for pinned memory */
    struct header *header; /* followed by the data; NULL unless it has an IPC handle */
    int device, fd, importer; /* importer is -1 in the owner */
    struct range *next;
};

struct handle {
    int pid, fd;
    long serial;
    size_t bytes;
};

struct work {
    void (*run)(void *);
    void *argument;
    struct work *next;
};

struct CUctx_st {
    int device;
    size_t used;
    CUstream default_stream;
};

struct CUstream_st {
    CUcontext context;
    struct work *first, *last;
    long queued;
    _Atomic long finished;
    int destroyed;
    pthread_cond_t changed;
};

struct CUevent_st {
    CUcontext context;
    CUstream stream;
    long position;
};

_Atomic long double_values[VALUE_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[DEVICES];
static CUstream streams[MAX_STREAMS];
static int stream_count;
static struct range *ranges;
static _Atomic long serials;
static _Atomic int initialised;
static __thread CUcontext stack[8];
static __thread int depth;

#define CURRENT stack[depth - 1]
#define REQUIRE(condition, error) do { if (!(condition)) return error; } while (0)
#define ENTER() do { \
        REQUIRE(depth > 0, CUDA_ERROR_INVALID_CONTEXT); \
        REQUIRE(!double_values[STICKY_ERROR], CUDA_ERROR_ILLEGAL_ADDRESS); \
    } while (0)

_Atomic long *doubleValue(int index) { return &double_values[index]; }

/* Devices and contexts */

CUresult cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!visible || *visible, CUDA_ERROR_NO_DEVICE);
    initialised = 1;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(code) case code: *name = #code; return CUDA_SUCCESS
    switch (error) {
        NAME(CUDA_ERROR_INVALID_VALUE); NAME(CUDA_ERROR_OUT_OF_MEMORY); NAME(CUDA_ERROR_INVALID_CONTEXT);
        NAME(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED); NAME(CUDA_ERROR_INVALID_HANDLE); NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    (void) error;
    *text = "from the test double";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    REQUIRE(initialised, CUDA_ERROR_NOT_INITIALIZED);
    *count = DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    REQUIRE(initialised, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE(ordinal >= 0 && ordinal < DEVICES, CUDA_ERROR_INVALID_DEVICE);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    snprintf(name, length, "Test double %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *text, int length, CUdevice device) {
    snprintf(text, length, "0000:%02X:00.0", device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    REQUIRE(initialised, CUDA_ERROR_NOT_INITIALIZED);
    *context = &contexts[device];
    contexts[device].device = device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    if (depth == 8) VIOLATION("contexts are pushed and never popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    if (depth == 0) VIOLATION("a context was popped by a thread that had pushed none");
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

int double_current_device(void) { return depth > 0 ? CURRENT->device : -1; }

/* Streams and events */

static void *run_stream(void *argument) {
    CUstream stream = argument;
    pthread_mutex_lock(&lock);
    while (stream->first || !stream->destroyed) {
        struct work *work = stream->first;
        if (!work) {
            pthread_cond_wait(&stream->changed, &lock);
            continue;
        }
        stream->first = work->next;
        pthread_mutex_unlock(&lock);
        usleep(DELAY_MICROS);
        work->run(work->argument);
        free(work);
        pthread_mutex_lock(&lock);
        stream->finished++;
        pthread_cond_broadcast(&stream->changed);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

CUresult cuStreamCreate(CUstream *result, unsigned flags) {
    ENTER();
    if (flags != CU_STREAM_NON_BLOCKING) VIOLATION("a blocking stream would wait for the program's default one");
    CUstream stream = *result = calloc(1, sizeof *stream);
    stream->context = CURRENT;
    pthread_cond_init(&stream->changed, NULL);
    pthread_mutex_lock(&lock);
    if (stream_count == MAX_STREAMS) VIOLATION("too many streams");
    streams[stream_count++] = stream;
    pthread_mutex_unlock(&lock);
    pthread_t thread;
    pthread_create(&thread, NULL, run_stream, stream);
    pthread_detach(thread);
    return CUDA_SUCCESS;
}

static CUstream or_default(CUstream stream) {
    if (!stream && !CURRENT->default_stream) cuStreamCreate(&CURRENT->default_stream, CU_STREAM_NON_BLOCKING);
    return stream ? stream : CURRENT->default_stream;
}

#define ENTER_STREAM(stream) do { \
        ENTER(); \
        stream = or_default(stream); \
        REQUIRE(stream->context == CURRENT && !stream->destroyed, CUDA_ERROR_INVALID_HANDLE); \
    } while (0)

int double_stream_device(CUstream stream) { return stream->context->device; }

void double_enqueue(CUstream stream, void (*run)(void *), void *argument) {
    struct work *work = malloc(sizeof *work);
    *work = (struct work) {run, argument, NULL};
    pthread_mutex_lock(&lock);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&lock);
}

/* A position of -1 stands for all that is queued now. */
static void await(CUstream stream, long position) {
    pthread_mutex_lock(&lock);
    for (position = position < 0 ? stream->queued : position; stream->finished < position;) {
        pthread_cond_wait(&stream->changed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

static void await_device(void) {
    for (int i = 0; i < stream_count; i++) {
        if (streams[i] && streams[i]->context == CURRENT) await(streams[i], -1);
    }
}

struct condition {
    _Atomic unsigned *cell;
    unsigned value;
};

static void run_wait(void *argument) {
    struct condition *condition = argument;
    while (*condition->cell != condition->value) usleep(10 * DELAY_MICROS);
    free(condition);
}

/* Only for a word of pinned memory. */
CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, unsigned value, unsigned flags) {
    ENTER_STREAM(stream);
    REQUIRE(flags == CU_STREAM_WAIT_VALUE_EQ && !double_resolve(address, sizeof value), CUDA_ERROR_INVALID_VALUE);
    struct condition *condition = malloc(sizeof *condition);
    *condition = (struct condition) {(_Atomic unsigned *) address, value};
    double_enqueue(stream, run_wait, condition);
    return CUDA_SUCCESS;
}

static _Thread_local CUstreamCaptureMode capture_mode;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER_STREAM(stream);
    *status = (long) stream == double_values[CAPTURING_STREAM] ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_STREAM(stream);
    await(stream, -1);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    ENTER_STREAM(stream);
    pthread_mutex_lock(&lock);
    stream->destroyed = 1;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER();
    REQUIRE(flags == CU_EVENT_DISABLE_TIMING, CUDA_ERROR_INVALID_VALUE);
    *event = calloc(1, sizeof **event);
    (*event)->context = CURRENT;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(event->context == CURRENT, CUDA_ERROR_INVALID_HANDLE);
    pthread_mutex_lock(&lock);
    event->stream = stream;
    event->position = stream->queued;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    ENTER();
    REQUIRE(!event->stream || (long) event->stream != double_values[FAULTY_STREAM], CUDA_ERROR_INVALID_HANDLE);
    return event->stream && event->stream->finished < event->position ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER();
    if (event->stream) await(event->stream, event->position);
    return CUDA_SUCCESS;
}

/* Memory */

/* Returns a copy of the range that holds all the bytes; its start is NULL if none does. */
static struct range find(CUdeviceptr address, size_t bytes) {
    struct range found = {0};
    pthread_mutex_lock(&lock);
    for (struct range *range = ranges; range && !found.start; range = range->next) {
        CUdeviceptr start = (CUdeviceptr) range->start;
        if (start <= address && address < start + range->bytes && bytes <= start + range->bytes - address) found = *range;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

char *double_resolve(CUdeviceptr address, size_t bytes) {
    struct range range = find(address, bytes);
    return range.data ? range.data + (address - (CUdeviceptr) range.start) : NULL;
}

static CUdeviceptr add(struct range value) {
    struct range *range = malloc(sizeof *range);
    *range = value;
    int access = value.data ? PROT_NONE : PROT_READ | PROT_WRITE;
    range->start = mmap(NULL, value.bytes + HEADER_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pthread_mutex_lock(&lock);
    range->next = ranges;
    ranges = range;
    pthread_mutex_unlock(&lock);
    return (CUdeviceptr) range->start;
}

static void drop(char *start) {
    pthread_mutex_lock(&lock);
    struct range **link = &ranges;
    while ((*link)->start != start) link = &(*link)->next;
    struct range *range = *link;
    *link = range->next;
    pthread_mutex_unlock(&lock);
    munmap(range->start, range->bytes + HEADER_BYTES);
    if (range->header) {
        munmap(range->header, HEADER_BYTES + range->bytes);
        close(range->fd);
    }
    free(range);
}

static struct header *map(int fd, size_t bytes) {
    return mmap(NULL, HEADER_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static int reserve(long bytes) {
    pthread_mutex_lock(&lock);
    int fits = bytes < 0 || (size_t) bytes <= DEVICE_BYTES - CURRENT->used;
    CURRENT->used += fits ? bytes : 0;
    double_values[ALLOCATED_BYTES] += fits ? bytes : 0;
    pthread_mutex_unlock(&lock);
    return fits;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    ENTER();
    *free = DEVICE_BYTES - CURRENT->used;
    *total = DEVICE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    ENTER();
    REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(bytes <= DEVICE_BYTES && reserve(bytes), CUDA_ERROR_OUT_OF_MEMORY);
    int fd = memfd_create("device", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, HEADER_BYTES + bytes) != 0) VIOLATION("no file for %zu bytes", bytes);
    struct header *header = map(fd, bytes);
    header->serial = ++serials;
    memset((char *) header + HEADER_BYTES, 0xA5, bytes < GARBAGE_BYTES ? bytes : GARBAGE_BYTES);
    *address = add((struct range) {NULL, bytes, (char *) header + HEADER_BYTES, header, CURRENT->device, fd, -1, NULL});
    return CUDA_SUCCESS;
}

/* Makes some of the caller's memory a GPU's, until doubleDisown. That is how PyTorch's double gets tensors there. */
CUdeviceptr doubleAdopt(void *memory, size_t bytes, int device) {
    return add((struct range) {NULL, bytes, memory, NULL, device, -1, -1, NULL});
}

void doubleDisown(CUdeviceptr address) { drop((char *) address); }

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    ENTER_STREAM(stream);
    *address = doubleAdopt(malloc(bytes), bytes, CURRENT->device);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER();
    if (double_values[CAPTURING_STREAM] && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) VIOLATION("memory was freed during a capture");
    struct range range = find(address, 1);
    REQUIRE(range.data && range.importer < 0 && (CUdeviceptr) range.start == address, CUDA_ERROR_INVALID_VALUE);
    await_device();
    if (!range.header) {
        doubleDisown(address);
        free(range.data);
        return CUDA_SUCCESS;
    }
    for (int i = 0; i < IMPORTERS; i++) {
        int pid = range.header->importers[i];
        if (pid && kill(pid, 0) == 0) VIOLATION("memory was freed while process %d had it mapped", pid);
    }
    drop(range.start);
    reserve(-(long) range.bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    ENTER();
    REQUIRE(flags <= CU_MEMHOSTALLOC_PORTABLE, CUDA_ERROR_INVALID_VALUE);
    await_device();
    *address = (void *) add((struct range) {NULL, bytes, NULL, NULL, CURRENT->device, -1, -1, NULL});
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    REQUIRE(!double_values[STICKY_ERROR], CUDA_ERROR_ILLEGAL_ADDRESS);
    struct range range = find(address, 1);
    REQUIRE(range.start, CUDA_ERROR_INVALID_VALUE);
    int type = range.data ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    *(int *) data = attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? type : range.device;
    return CUDA_SUCCESS;
}

/* Copies */

struct copy {
    CUdeviceptr to, from;
    size_t bytes;
    int to_device, from_device;
};

/* Addresses are looked up only now, so memory that has gone meanwhile shows. */
static void run_copy(void *argument) {
    struct copy *copy = argument;
    char *to = copy->to_device ? double_resolve(copy->to, copy->bytes) : (char *) copy->to;
    char *from = copy->from_device ? double_resolve(copy->from, copy->bytes) : (char *) copy->from;
    if (!to || !from) VIOLATION("memory was freed or unmapped under a copy");
    memcpy(to, from, copy->bytes);
    free(copy);
}

static CUresult start_copy(struct copy value, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(!value.to_device || double_resolve(value.to, value.bytes), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!value.from_device || double_resolve(value.from, value.bytes), CUDA_ERROR_INVALID_VALUE);
    int counter = DEVICE_TO_DEVICE_BYTES;
    if (!value.to_device || !value.from_device) {
        struct range host = find(value.to_device ? value.from : value.to, value.bytes);
        REQUIRE(!host.data, CUDA_ERROR_INVALID_VALUE);
        counter = host.start ? PINNED_BYTES : PAGEABLE_BYTES;
    } else if (value.to < value.from + value.bytes && value.from < value.to + value.bytes) {
        VIOLATION("a copy's ranges overlap");
    }
    double_values[counter] += value.bytes;
    struct copy *copy = malloc(sizeof *copy);
    *copy = value;
    double_enqueue(stream, run_copy, copy);
    if (counter == PAGEABLE_BYTES) await(stream, -1);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return start_copy((struct copy) {to, (CUdeviceptr) from, bytes, 1, 0}, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return start_copy((struct copy) {(CUdeviceptr) to, from, bytes, 0, 1}, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return start_copy((struct copy) {to, from, bytes, 1, 1}, stream);
}

/* IPC */

CUresult cuIpcGetMemHandle(CUipcMemHandle *result, CUdeviceptr address) {
    ENTER();
    struct range range = find(address, 1);
    REQUIRE(range.header && range.importer < 0 && (CUdeviceptr) range.start == address, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!double_values[REFUSE_EXPORT], CUDA_ERROR_OUT_OF_MEMORY);
    struct handle handle = {getpid(), range.fd, range.header->serial, range.bytes};
    /* At the end, so that a handle which was passed in part fails. */
    memset(result, 0, sizeof *result);
    memcpy(result->reserved + sizeof *result - sizeof handle, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle given, unsigned flags) {
    ENTER();
    struct handle handle;
    memcpy(&handle, given.reserved + sizeof given - sizeof handle, sizeof handle);
    REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(handle.pid != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(!double_values[REFUSE_IPC], CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.pid, handle.fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(fd >= 0, CUDA_ERROR_INVALID_HANDLE);
    struct header *header = map(fd, handle.bytes);
    if (header == MAP_FAILED || header->serial != handle.serial) VIOLATION("a handle was opened after its memory was freed");
    int slot = 0;
    for (int none = 0; !atomic_compare_exchange_strong(&header->importers[slot], &none, getpid()); none = 0) {
        if (++slot == IMPORTERS) VIOLATION("a handle is opened again and again");
    }
    *address = add((struct range) {NULL, handle.bytes, (char *) header + HEADER_BYTES, header, CURRENT->device, fd, slot, NULL});
    double_values[IPC_OPENS]++;
    double_values[IPC_MAPPINGS]++;
    if (double_values[STALL_IPC] > 0) double_values[STALL_IPC]++;
    while (double_values[STALL_IPC] > 0) usleep(DELAY_MICROS);
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    ENTER();
    struct range range = find(address, 1);
    REQUIRE(range.header && range.importer >= 0 && (CUdeviceptr) range.start == address, CUDA_ERROR_INVALID_VALUE);
    range.header->importers[range.importer] = 0;
    drop(range.start);
    double_values[IPC_MAPPINGS]--;
    return CUDA_SUCCESS;
}
