/*
 * A double of libnccl.so.2 that keeps the awkward rules. Transfers match in order, without tags, and their sizes must agree.
 * An unmatched one blocks its stream, and a lost peer is never noticed. A direction connects at its first use, for which
 * both ranks must have grouped alike. A call only starts the work, which reaches the stream when the communicator has
 * settled. An aborted kernel leaves garbage, and an abort may block. Floats are rounded at each step, and an average scales
 * them first. Groups belong to a thread, and two ranks cannot share a GPU.
 */
#define _GNU_SOURCE
#include "double.h"

#include <fcntl.h>
#include <nccl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_RANKS = 16, MAX_CALLS = 2 * MAX_RANKS, SLOT_BYTES = 1 << 20, NAP_MICROS = 30, SETTLING_POLLS = 2, LOSS_MILLIS = 100 };
enum kind { SEND, RECEIVE, BROADCAST, ALL_GATHER, ALL_REDUCE, REDUCE, REDUCE_SCATTER };
enum { SENDS = 1, RECEIVES = 2 };

/* What both ends of a transfer must agree on. */
struct signature {
    long kind, count, type, op, root;
};

struct channel {
    _Atomic long written, read;
    struct signature signature;
    /* The directions that its source has connected to its target, in each of up to two handshakes. */
    _Atomic int handshakes[2];
    char data[SLOT_BYTES];
};

/* In a file of the process that made the unique id. */
struct shared {
    _Atomic long gpus[MAX_RANKS];
    struct channel channels[MAX_RANKS][MAX_RANKS];
};

struct call {
    struct signature signature;
    int peer;
    CUdeviceptr in, out;
};

struct kernel {
    ncclComm_t comm;
    CUstream stream;
    int count;
    struct call calls[MAX_CALLS];
};

struct ncclComm {
    struct shared *shared;
    int rank, size, device, fd, polls, joined;
    pid_t thread;
    int connected[MAX_RANKS], handshakes[MAX_RANKS], connecting[MAX_RANKS];
    struct kernel *pending;
    _Atomic int error, aborted, running;
    _Atomic long fails_at_millis;
};

struct flow {
    struct channel *channel;
    int sends;
    char *memory;
    size_t bytes, done;
    struct signature signature;
};

static const size_t WIDTHS[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
static const char *last_error = "";
static __thread int group_depth;
static __thread struct kernel *group;

/* Moving bytes */

static int advance(struct flow *flow) {
    struct channel *channel = flow->channel;
    size_t length = flow->bytes - flow->done < SLOT_BYTES ? flow->bytes - flow->done : SLOT_BYTES;
    if (length == 0 || (channel->written == channel->read) != flow->sends) return 0;
    if (flow->sends) {
        channel->signature = flow->signature;
        memcpy(channel->data, flow->memory + flow->done, length);
        channel->written++;
    } else {
        if (memcmp(&channel->signature, &flow->signature, sizeof flow->signature) != 0) {
            VIOLATION("NCCL call %ld of %ld elements met call %ld of %ld", flow->signature.kind, flow->signature.count,
                      channel->signature.kind, channel->signature.count);
        }
        memcpy(flow->memory + flow->done, channel->data, length);
        channel->read++;
    }
    flow->done += length;
    return 1;
}

/* A send ends only when its bytes have been taken. */
static void run_flows(ncclComm_t comm, struct flow *flows, int count) {
    for (int left = 1; left && !comm->aborted;) {
        int moved = 0;
        left = 0;
        for (struct flow *flow = flows; flow < flows + count; flow++) {
            moved |= advance(flow);
            left |= flow->done < flow->bytes || (flow->sends && flow->channel->written != flow->channel->read);
        }
        if (left && !moved) usleep(NAP_MICROS);
    }
}

static struct flow flow_of(ncclComm_t comm, int sends, int peer, char *memory, size_t bytes, struct signature signature) {
    struct channel *channel = sends ? &comm->shared->channels[comm->rank][peer] : &comm->shared->channels[peer][comm->rank];
    return (struct flow) {channel, sends, memory, bytes, 0, signature};
}

static char *resolve(CUdeviceptr address, size_t bytes) {
    char *memory = double_resolve(address, bytes);
    if (!memory) VIOLATION("NCCL was given %zu bytes that are not device memory", bytes);
    return memory;
}

static size_t part_bytes(const struct call *call) { return call->signature.count * WIDTHS[call->signature.type]; }

/* The nth send to each peer and the nth receive from it advance together, and later ones wait for them. */
static void run_transfers(struct kernel *kernel) {
    for (int round = 0, count = 1; count > 0; round++) {
        struct flow flows[MAX_CALLS];
        int seen[2][MAX_RANKS] = {{0}};
        count = 0;
        for (struct call *call = kernel->calls; call < kernel->calls + kernel->count; call++) {
            struct signature signature = call->signature;
            int sends = signature.kind == SEND;
            signature.kind = SEND;
            if (seen[sends][call->peer]++ == round) {
                char *memory = resolve(sends ? call->in : call->out, part_bytes(call));
                flows[count++] = flow_of(kernel->comm, sends, call->peer, memory, part_bytes(call), signature);
                double_values[NCCL_BYTES] += part_bytes(call);
            }
        }
        run_flows(kernel->comm, flows, count);
    }
}

/* Reducing */

static double load_float(const char *at, long type) {
    union { uint32_t bits; float value; } bfloat = {0};
    switch (type) {
        case ncclFloat16: return *(const _Float16 *) at;
        case ncclFloat32: return *(const float *) at;
        case ncclFloat64: return *(const double *) at;
        default: bfloat.bits = (uint32_t) *(const uint16_t *) at << 16; return bfloat.value;
    }
}

static void store_float(char *at, long type, double value) {
    union { float value; uint32_t bits; } bfloat = {value};
    switch (type) {
        case ncclFloat16: *(_Float16 *) at = value; break;
        case ncclFloat32: *(float *) at = value; break;
        case ncclFloat64: *(double *) at = value; break;
        default: *(uint16_t *) at = (bfloat.bits + 0x7FFF + (bfloat.bits >> 16 & 1)) >> 16;
    }
}

static long load_integer(const char *at, long type) {
    switch (type) {
        case ncclInt8: return *(const int8_t *) at;
        case ncclUint8: return *(const uint8_t *) at;
        case ncclInt32: return *(const int32_t *) at;
        default: return *(const int64_t *) at;
    }
}

#define COMBINE(a, b, op) ((op) == ncclProd ? (a) * (b) : (op) == ncclMax ? ((a) > (b) ? (a) : (b)) \
                           : (op) == ncclMin ? ((a) < (b) ? (a) : (b)) : (a) + (b))

static double rounded(double value, long type) {
    _Alignas(double) char cell[sizeof value];
    store_float(cell, type, value);
    return load_float(cell, type);
}

static void reduce(char *out, const char *parts, int size, struct signature call) {
    size_t width = WIDTHS[call.type], bytes = call.count * width;
    double factor = call.op == ncclAvg && call.type >= ncclFloat16 ? rounded(1.0 / size, call.type) : 1;
    for (size_t at = 0; at < bytes; at += width) {
        if (call.type >= ncclFloat16) {
            double result = 0;
            for (int i = 0; i < size; i++) {
                double next = rounded(load_float(parts + i * bytes + at, call.type) * factor, call.type);
                result = i == 0 ? next : rounded(COMBINE(result, next, call.op), call.type);
            }
            store_float(out + at, call.type, result);
        } else {
            long result = load_integer(parts + at, call.type);
            for (int i = 1; i < size; i++) result = COMBINE(result, load_integer(parts + i * bytes + at, call.type), call.op);
            memcpy(out + at, &result, width);
        }
    }
}

/* Every rank gets every rank's part, and keeps what the collective asks for. */
static void run_collective(ncclComm_t comm, struct call *call) {
    long kind = call->signature.kind;
    size_t bytes = part_bytes(call);
    char *in = resolve(call->in, kind == REDUCE_SCATTER ? comm->size * bytes : bytes);
    char *parts = calloc(comm->size, bytes);
    struct flow flows[MAX_CALLS];
    for (int peer = 0; peer < comm->size; peer++) {
        flows[2 * peer] = flow_of(comm, 1, peer, in + (kind == REDUCE_SCATTER ? peer * bytes : 0), bytes, call->signature);
        flows[2 * peer + 1] = flow_of(comm, 0, peer, parts + peer * bytes, bytes, call->signature);
    }
    run_flows(comm, flows, 2 * comm->size);
    if (kind == ALL_GATHER) {
        memcpy(resolve(call->out, comm->size * bytes), parts, comm->size * bytes);
    } else if (kind == BROADCAST) {
        if (call->in != call->out || comm->rank != call->signature.root) {
            memcpy(resolve(call->out, bytes), parts + call->signature.root * bytes, bytes);
        }
    } else if (kind != REDUCE || comm->rank == call->signature.root) {
        reduce(resolve(call->out, bytes), parts, comm->size, call->signature);
    }
    free(parts);
    double_values[NCCL_COLLECTIVES]++;
}

static int take(int value) { return double_values[value] > 0 && double_values[value]-- > 0; }

static long now_millis(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void lose_connection(ncclComm_t comm) {
    last_error = "the test double lost a connection";
    comm->error = ncclRemoteError;
}

static void run_kernel(void *argument) {
    struct kernel *kernel = argument;
    ncclComm_t comm = kernel->comm;
    if (take(FAIL_NCCL_KERNELS)) lose_connection(comm);
    if (double_values[STALL_NCCL] > 0) double_values[STALL_NCCL]++;
    while ((comm->error || double_values[STALL_NCCL] > 0) && !comm->aborted) usleep(NAP_MICROS);
    if (take(LOSE_NCCL_SENDS)) {
        comm->fails_at_millis = now_millis() + LOSS_MILLIS;
    } else if (kernel->calls[0].signature.kind > RECEIVE) {
        run_collective(comm, kernel->calls);
    } else {
        double_values[NCCL_EXCHANGES] += kernel->count > 1 && kernel->calls[0].signature.count > 1;
        run_transfers(kernel);
    }
    for (struct call *call = kernel->calls; comm->aborted && call < kernel->calls + kernel->count; call++) {
        usleep(2000);
        if (call->signature.kind == RECEIVE) memset(resolve(call->out, part_bytes(call)), 0xEE, part_bytes(call));
    }
    free(kernel);
    comm->running--;
}

/* Communicators */

ncclResult_t ncclGetVersion(int *version) {
    *version = double_values[NCCL_VERSION_CODE_SHOWN] ? double_values[NCCL_VERSION_CODE_SHOWN] : 22809;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclRemoteError ? "remote error" : result == ncclInvalidUsage ? "invalid usage" : "other error";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void) comm;
    return last_error;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    int fd = memfd_create("nccl", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, sizeof(struct shared)) != 0) return ncclSystemError;
    /* In the second half, so that an id which was passed in part fails. */
    memset(id, 0, sizeof *id);
    sprintf(id->internal + NCCL_UNIQUE_ID_BYTES / 2, "/proc/%d/fd/%d", getpid(), fd);
    return ncclSuccess;
}

static void enter(ncclComm_t comm) {
    if (comm->thread != gettid()) VIOLATION("a communicator was used by a second thread");
    if (comm->aborted) VIOLATION("a communicator was used after its abort");
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *result, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    if (config->magic != NCCL_API_MAGIC || config->size < sizeof *config || config->version < 21400
        || config->cgaClusterSize != NCCL_CONFIG_UNDEF_INT || size > MAX_RANKS || rank < 0 || rank >= size) {
        return ncclInvalidArgument;
    }
    if (config->blocking != 0) VIOLATION("a blocking communicator cannot be aborted safely");
    if (double_current_device() < 0) VIOLATION("a communicator was made without a current context");
    double_values[NCCL_INITS]++;
    if (take(FAIL_NCCL_INITS)) return ncclSystemError;
    int fd = open(id.internal + NCCL_UNIQUE_ID_BYTES / 2, O_RDWR | O_CLOEXEC);
    if (fd < 0) return ncclSystemError;
    ncclComm_t comm = *result = calloc(1, sizeof *comm);
    *comm = (struct ncclComm) {.rank = rank, .size = size, .device = double_current_device(), .fd = fd, .thread = gettid()};
    comm->shared = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    const char *host = getenv("NCCL_HOSTID");
    comm->shared->gpus[rank] = 1 + comm->device + 16 * (host ? atol(host) : 0);
    double_values[NCCL_COMMUNICATORS]++;
    return ncclInProgress;
}

static ncclResult_t join(ncclComm_t comm) {
    for (int i = 0; i < comm->size; i++) {
        if (!comm->shared->gpus[i]) return ncclInProgress;
        for (int j = 0; j < i; j++) {
            if (comm->shared->gpus[i] == comm->shared->gpus[j]) {
                last_error = "Duplicate GPU detected";
                return comm->error = ncclInvalidUsage;
            }
        }
    }
    comm->joined = 1;
    return ncclSuccess;
}

static ncclResult_t launch(ncclComm_t comm) {
    for (int peer = 0; peer < comm->size; peer++) {
        int wanted = comm->connecting[peer];
        if (!wanted) continue;
        int theirs = comm->shared->channels[peer][comm->rank].handshakes[comm->handshakes[peer]];
        if (!theirs) return ncclInProgress;
        if (theirs != (wanted == SENDS ? RECEIVES : wanted == RECEIVES ? SENDS : wanted)) {
            VIOLATION("two ranks grouped their first transfers differently");
        }
        comm->connected[peer] |= wanted;
        comm->connecting[peer] = 0;
        comm->handshakes[peer]++;
    }
    if (++comm->polls < SETTLING_POLLS) return ncclInProgress;
    comm->running++;
    double_enqueue(comm->pending->stream, run_kernel, comm->pending);
    comm->pending = NULL;
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    enter(comm);
    if (comm->fails_at_millis && now_millis() > comm->fails_at_millis) lose_connection(comm);
    int error = comm->error;
    *state = error ? (ncclResult_t) error : !comm->joined ? join(comm) : comm->pending ? launch(comm) : ncclSuccess;
    return ncclSuccess;
}

/* Any thread may call it. The kernel is left to notice, as the caller must synchronise with the stream in any case. */
ncclResult_t ncclCommAbort(ncclComm_t comm) {
    double_values[NCCL_COMMUNICATORS]--;
    if (atomic_exchange(&comm->aborted, 1)) VIOLATION("a communicator was aborted twice");
    while (double_values[STALL_NCCL_ABORTS] > 0) usleep(10 * NAP_MICROS);
    if (!comm->running) munmap(comm->shared, sizeof(struct shared));
    close(comm->fd);
    return ncclSuccess;
}

/* Calls */

ncclResult_t ncclGroupStart(void) {
    group_depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    if (group_depth == 0) return ncclInvalidUsage;
    if (--group_depth > 0 || !group) return ncclSuccess;
    ncclComm_t comm = group->comm;
    for (struct call *call = group->calls; call < group->calls + group->count; call++) {
        if (call->signature.kind <= RECEIVE && call->peer != comm->rank) {
            comm->connecting[call->peer] |= (call->signature.kind == SEND ? SENDS : RECEIVES) & ~comm->connected[call->peer];
        }
    }
    for (int peer = 0; peer < comm->size; peer++) {
        if (comm->connecting[peer]) {
            comm->shared->channels[comm->rank][peer].handshakes[comm->handshakes[peer]] = comm->connecting[peer];
        }
    }
    comm->pending = group;
    comm->polls = 0;
    group = NULL;
    return ncclInProgress;
}

static ncclResult_t add(struct signature signature, int peer, const void *in, void *out, ncclComm_t comm, CUstream stream) {
    enter(comm);
    if (!comm->joined || comm->pending || peer < 0 || peer >= comm->size || signature.root >= comm->size
        || signature.type > ncclBfloat16 || signature.op > ncclAvg || double_stream_device(stream) != comm->device) {
        return ncclInvalidArgument;
    }
    ncclGroupStart();
    if (!group) {
        group = calloc(1, sizeof *group);
        *group = (struct kernel) {.comm = comm, .stream = stream};
    } else if (group->comm != comm || group->stream != stream || group->count == MAX_CALLS || signature.kind > RECEIVE
               || group->calls[0].signature.kind > RECEIVE) {
        VIOLATION("the double has groups only of transfers on one communicator");
    }
    group->calls[group->count++] = (struct call) {signature, peer, (CUdeviceptr) in, (CUdeviceptr) out};
    return ncclGroupEnd();
}

#define SIGNATURE(kind, op, root) (struct signature) {kind, count, type, op, root}

ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, CUstream stream) {
    return add(SIGNATURE(SEND, 0, 0), peer, in, NULL, comm, stream);
}

ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, CUstream stream) {
    return add(SIGNATURE(RECEIVE, 0, 0), peer, NULL, out, comm, stream);
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           CUstream stream) {
    return add(SIGNATURE(BROADCAST, 0, root), 0, in, out, comm, stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type, ncclComm_t comm, CUstream stream) {
    return add(SIGNATURE(ALL_GATHER, 0, 0), 0, in, out, comm, stream);
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           CUstream stream) {
    return add(SIGNATURE(ALL_REDUCE, op, 0), 0, in, out, comm, stream);
}

ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
                        ncclComm_t comm, CUstream stream) {
    return add(SIGNATURE(REDUCE, op, root), 0, in, out, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, CUstream stream) {
    return add(SIGNATURE(REDUCE_SCATTER, op, 0), 0, in, out, comm, stream);
}
