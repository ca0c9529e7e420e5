/*
 * The cases of rankwire bench for MPI, with its mean taken in the same way.
 * Usage: cases fresh|unchanged WARM_UP_SECONDS SECONDS NAME:BYTES...
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALL MPI_COMM_WORLD
#define WINDOW 64
#define WINDOW_BYTES (64L << 20)
#define ROUNDS 11
#define LINE (64 / sizeof(float))

static double warm_up_seconds, round_seconds;
static int rank, size, peer, count, part, slots, fresh;
static volatile int digest;
static float *a, *b, token;

static float *written(float *memory, size_t n) {
    for (size_t i = 0; fresh && i < n; i += LINE) memory[i] = 1;
    return memory;
}

static void use(const float *memory, size_t n) {
    int bits = 0;
    for (size_t i = 0; fresh && i < n; i += LINE) bits |= *(const char *)(memory + i);
    digest = bits;
}

static void put(float *from, int n) { MPI_Send(written(from, n), n, MPI_FLOAT, peer, 0, ALL); }
static void get(float *to, int n) { MPI_Recv(to, n, MPI_FLOAT, peer, 0, ALL, MPI_STATUS_IGNORE), use(to, n); }

static void pingpong(void) {
    if (rank < peer) put(a, count), get(b, count);
    else get(b, count), put(a, count);
}

static void oneway(void) {
    if (rank < peer) put(a, count), get(&token, 1);
    else get(a, count), put(&token, 1);
}

static void exchange(void) {
    MPI_Request both[2];
    MPI_Isend(written(a, count), count, MPI_FLOAT, peer, 0, ALL, &both[0]);
    MPI_Irecv(b, count, MPI_FLOAT, peer, 0, ALL, &both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    use(b, count);
}

static void window(void) {
    MPI_Request requests[WINDOW];
    for (size_t i = 0; rank < peer && i < (size_t)slots; i++) written(a + i * count, count);
    for (size_t i = 0; i < (size_t)slots; i++) {
        if (rank < peer) MPI_Isend(a + i * count, count, MPI_FLOAT, peer, i, ALL, &requests[i]);
        else MPI_Irecv(a + i * count, count, MPI_FLOAT, peer, i, ALL, &requests[i]);
    }
    MPI_Waitall(slots, requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; rank > peer && i < (size_t)slots; i++) use(a + i * count, count);
    if (rank < peer) get(&token, 1);
    else put(&token, 1);
}

static void barrier(void) { MPI_Barrier(ALL); }

static void broadcast(void) {
    MPI_Bcast(written(a, rank ? 0 : count), count, MPI_FLOAT, 0, ALL);
    use(a, rank ? count : 0);
}

static void allreduce(void) {
    MPI_Allreduce(MPI_IN_PLACE, written(a, count), count, MPI_FLOAT, MPI_SUM, ALL);
    use(a, count);
}

static void reduce(void) {
    written(a, count);
    MPI_Reduce(rank ? a : MPI_IN_PLACE, rank ? NULL : a, count, MPI_FLOAT, MPI_SUM, 0, ALL);
    use(a, rank ? 0 : count);
}

static void allgather(void) {
    MPI_Allgather(written(a, part), part, MPI_FLOAT, b, part, MPI_FLOAT, ALL);
    use(b, count);
}

static void gather(void) {
    MPI_Gather(written(a, part), part, MPI_FLOAT, b, part, MPI_FLOAT, 0, ALL);
    use(b, rank ? 0 : count);
}

static void scatter(void) {
    MPI_Scatter(written(a, rank ? 0 : count), part, MPI_FLOAT, b, part, MPI_FLOAT, 0, ALL);
    use(b, part);
}

static void reducescatter(void) {
    MPI_Reduce_scatter_block(written(a, count), b, part, MPI_FLOAT, MPI_SUM, ALL);
    use(b, part);
}

static void alltoall(void) {
    MPI_Alltoall(written(a, count), part, MPI_FLOAT, b, part, MPI_FLOAT, ALL);
    use(b, count);
}

static void idle(void) {}

#define MESSAGES(name) {#name, name, 1}
#define COLLECTIVE(name) {#name, name, 0}
static const struct benchmark {
    const char *name;
    void (*step)(void);
    int between_pairs;
} CASES[] = {
    MESSAGES(pingpong), MESSAGES(oneway), MESSAGES(exchange), MESSAGES(window), COLLECTIVE(barrier),
    COLLECTIVE(broadcast), COLLECTIVE(allreduce), COLLECTIVE(reduce), COLLECTIVE(allgather), COLLECTIVE(gather),
    COLLECTIVE(scatter), COLLECTIVE(reducescatter), COLLECTIVE(alltoall),
};

static const struct benchmark *find(const char *label) {
    size_t length = strcspn(label, ":");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        if (strlen(CASES[i].name) == length && !strncmp(CASES[i].name, label, length)) return &CASES[i];
    fprintf(stderr, "no such case: %s\n", label);
    exit(2);
}

static double slowest_time(void (*step)(void), long repeats) {
    MPI_Barrier(ALL);
    double seconds = -MPI_Wtime();
    for (long i = 0; i < repeats; i++) step();
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, ALL);
    return seconds;
}

/* The volatile stores keep the compiler from leaving the pages untouched, and so shared. */
static float *zeros(size_t floats) {
    volatile float *memory = malloc((floats + 1) * sizeof(float));
    for (size_t i = 0; i < floats; i++) memory[i] = 0;
    return (float *)memory;
}

static int ascending(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static void report(const char *label) {
    const struct benchmark *chosen = find(label);
    void (*step)(void) = chosen->between_pairs && size % 2 && rank == size - 1 ? idle : chosen->step;
    long bytes = atol(strchr(label, ':') + 1);
    long fitting = WINDOW_BYTES / (bytes ? bytes : 1);
    count = bytes / sizeof(float);
    part = count / size;
    slots = chosen->step != window || fitting < 1 ? 1 : fitting < WINDOW ? fitting : WINDOW;
    a = zeros((size_t)count * slots);
    b = zeros(count);
    long repeats = 1;
    double spent = 0;
    do {
        double seconds = slowest_time(step, repeats);
        double wanted = repeats * round_seconds / seconds;
        spent += seconds;
        repeats = wanted < 2 ? 2 : wanted > 10 * repeats ? 10 * repeats : (long)wanted;
    } while (spent < warm_up_seconds);
    double rounds[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) rounds[i] = slowest_time(step, repeats) / repeats;
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    if (rank == 0) printf("%s %.4f\n", label, rounds[ROUNDS / 2] * 1e6 / (chosen->step == pingpong ? 2 : slots));
    free(a);
    free(b);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(ALL, &rank);
    MPI_Comm_size(ALL, &size);
    peer = rank < size / 2 ? rank + size / 2 : rank - size / 2;
    fresh = !strcmp(argv[1], "fresh");
    warm_up_seconds = atof(argv[2]);
    round_seconds = atof(argv[3]) / ROUNDS;
    for (int i = 4; i < argc; i++) report(argv[i]);
    MPI_Finalize();
}
