/* The twin of Strided.java, with MPI's vector type. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 20, LINE = 8 };
static long *lines, line_count;
static volatile long sink;

static double *written(double *edge, double value) {
    for (long i = 0; i < line_count; i++) edge[lines[i]] = value;
    return edge;
}

static void consume(const double *edge) {
    long bits = 0, word;
    for (long i = 0; i < line_count; i++) {
        memcpy(&word, &edge[lines[i]], sizeof word);
        bits |= word;
    }
    sink = bits;
}

static double measure(int rank, double *edges[2], MPI_Datatype block, int exchange, double limit) {
    long steps = 0;
    double seconds = 0;
    for (int more = 1; more; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        double start = MPI_Wtime();
        for (int i = 0; i < BATCH; i++) {
            int sends = i % 2 == rank;
            if (exchange) {
                MPI_Sendrecv(written(edges[0], i), 1, block, 1 - rank, 0, edges[1], 1, block, 1 - rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            } else if (sends) {
                MPI_Send(written(edges[0], i), 1, block, 1 - rank, 0, MPI_COMM_WORLD);
            } else {
                MPI_Recv(edges[1], 1, block, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
            if (exchange || !sends) consume(edges[1]);
        }
        seconds += MPI_Wtime() - start;
        steps += BATCH;
        more = seconds < limit;
    }
    return seconds * 1e6 / steps;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int arg = 1; arg < argc; arg++) {
        char pattern[16];
        int rows, columns, width;
        if (sscanf(argv[arg], "%15[a-z]:%d:%d:%d", pattern, &rows, &columns, &width) != 4) MPI_Abort(MPI_COMM_WORLD, 2);
        double *grid = malloc(sizeof(double) * rows * width);
        long per_row = (columns + LINE - 1) / LINE;
        line_count = rows * per_row;
        lines = malloc(sizeof(long) * line_count);
        if (!grid || !lines) MPI_Abort(MPI_COMM_WORLD, 1);
        for (long i = 0; i < line_count; i++) lines[i] = i / per_row * width + i % per_row * LINE;
        for (long i = 0; i < (long) rows * width; i++) grid[i] = rank + 1;
        double *edges[] = {grid, grid + width - columns};
        MPI_Datatype block;
        MPI_Type_vector(rows, columns, width, MPI_DOUBLE, &block);
        MPI_Type_commit(&block);
        int exchange = strcmp(pattern, "exchange") == 0;
        measure(rank, edges, block, exchange, 0.1);
        double micros = measure(rank, edges, block, exchange, 0.3);
        if (rank == 0) printf("result %s %f\n", argv[arg], micros);
        MPI_Type_free(&block);
        free(lines);
        free(grid);
    }
    MPI_Finalize();
}
