// Rank 2 loads for longer than the others. Its argument is the folder to record into.
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <unistd.h>

#include <scopeline/scopeline.hpp>

int main(int count, char** arguments) {
    MPI_Init(&count, &arguments);
    int rank = 0, sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = arguments[1];
    scopeline::Profiler profiler(options);
    for (int step = 0; step < 12; ++step) {
        {
            SCOPELINE_SCOPE("load");
            usleep(rank == 2 ? 80'000 : 10'000);
        }
        {
            SCOPELINE_SCOPE("MPI_Allreduce");
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
        profiler.step();
    }
    profiler.stop();
    return MPI_Finalize();
}
