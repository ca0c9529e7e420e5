/* The cases of Cases.java, timed in the same way, for MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALL MPI_COMM_WORLD
#define WINDOW 64
#define SAMPLES 11
#define SAMPLE_SECONDS 0.025
#define WARM_UP_SECONDS 0.2

static int rank, size, peer, count, part;
static float *a, *b, token;

static void put(float *from, int n) { MPI_Send(from, n, MPI_FLOAT, peer, 0, ALL); }
static void get(float *to, int n) { MPI_Recv(to, n, MPI_FLOAT, peer, 0, ALL, MPI_STATUS_IGNORE); }

static void pingpong(void) {
    if (rank < peer) put(a, count), get(b, count);
    else get(b, count), put(b, count);
}

static void oneway(void) {
    if (rank < peer) put(a, count), get(&token, 1);
    else get(a, count), put(&token, 1);
}

static void exchange(void) {
    MPI_Request both[2];
    MPI_Isend(a, count, MPI_FLOAT, peer, 0, ALL, &both[0]);
    MPI_Irecv(b, count, MPI_FLOAT, peer, 0, ALL, &both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
}

static void window(void) {
    MPI_Request requests[WINDOW];
    for (size_t i = 0; i < WINDOW; i++) {
        if (rank < peer) MPI_Isend(a + i * count, count, MPI_FLOAT, peer, i, ALL, &requests[i]);
        else MPI_Irecv(a + i * count, count, MPI_FLOAT, peer, i, ALL, &requests[i]);
    }
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    if (rank < peer) get(&token, 1);
    else put(&token, 1);
}

static void barrier(void) { MPI_Barrier(ALL); }
static void broadcast(void) { MPI_Bcast(a, count, MPI_FLOAT, 0, ALL); }
static void allreduce(void) { MPI_Allreduce(MPI_IN_PLACE, a, count, MPI_FLOAT, MPI_SUM, ALL); }
static void reduce(void) { MPI_Reduce(rank ? a : MPI_IN_PLACE, rank ? NULL : a, count, MPI_FLOAT, MPI_SUM, 0, ALL); }
static void allgather(void) { MPI_Allgather(a, part, MPI_FLOAT, b, part, MPI_FLOAT, ALL); }
static void gather(void) { MPI_Gather(a, part, MPI_FLOAT, b, part, MPI_FLOAT, 0, ALL); }
static void scatter(void) { MPI_Scatter(a, part, MPI_FLOAT, b, part, MPI_FLOAT, 0, ALL); }
static void reducescatter(void) { MPI_Reduce_scatter_block(a, b, part, MPI_FLOAT, MPI_SUM, ALL); }
static void alltoall(void) { MPI_Alltoall(a, part, MPI_FLOAT, b, part, MPI_FLOAT, ALL); }

#define CASE(name, messages) {#name, name, messages}
static const struct benchmark {
    const char *name;
    void (*step)(void);
    int messages;
} CASES[] = {
    CASE(pingpong, 2), CASE(oneway, 1), CASE(exchange, 1), CASE(window, WINDOW), CASE(barrier, 1),
    CASE(broadcast, 1), CASE(allreduce, 1), CASE(reduce, 1), CASE(allgather, 1), CASE(gather, 1),
    CASE(scatter, 1), CASE(reducescatter, 1), CASE(alltoall, 1),
};

static const struct benchmark *find(const char *label) {
    size_t length = strcspn(label, "-:");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        if (strlen(CASES[i].name) == length && !strncmp(CASES[i].name, label, length)) return &CASES[i];
    fprintf(stderr, "no such case: %s\n", label);
    exit(2);
}

static double slowest_time(const struct benchmark *chosen, long repeats) {
    MPI_Barrier(ALL);
    double seconds = -MPI_Wtime();
    for (long i = 0; i < repeats; i++) chosen->step();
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
    count = atol(strchr(label, ':') + 1) / sizeof(float);
    part = count / size;
    a = zeros((size_t)count * (chosen->step == window ? WINDOW : 1));
    b = zeros(count);
    long repeats = 1;
    for (double spent = 0; spent < WARM_UP_SECONDS;) {
        double seconds = slowest_time(chosen, repeats);
        double wanted = repeats * SAMPLE_SECONDS / seconds;
        spent += seconds;
        repeats = wanted < 2 ? 2 : wanted > 10 * repeats ? 10 * repeats : (long)wanted;
    }
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) samples[i] = slowest_time(chosen, repeats) / repeats;
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    if (rank == 0) printf("%s %.4f\n", label, samples[SAMPLES / 2] * 1e6 / chosen->messages);
    free(a);
    free(b);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(ALL, &rank);
    MPI_Comm_size(ALL, &size);
    peer = rank ^ 1;
    for (int i = 1; i < argc; i++) report(argv[i]);
    MPI_Finalize();
}
