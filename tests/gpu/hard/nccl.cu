// NCCL's kernels. NCCL_LIBRARY names the library.
#include <string>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hard.h"

struct NcclId {
    char bytes[128];
};

constexpr int NCCL_UINT32 = 3, NCCL_SUM = 0;

template <typename... Arguments> static void nccl(const char *name, Arguments... arguments) {
    static void *library = dlopen(getenv("NCCL_LIBRARY"), RTLD_NOW);
    require(library, "loading NCCL");
    auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    require(function && function(arguments...) == 0, name);
}

// The only call for which a lone rank launches one of the main kernels.
CASE(nccl_send_to_self) {
    Buffers data;
    Stream stream;
    NcclId id;
    void *communicator;
    nccl("ncclGetUniqueId", &id);
    nccl("ncclCommInitRank", &communicator, 1, id, 0);
    for (size_t words : {WORDS, WORDS / 2}) {
        nccl("ncclGroupStart");
        nccl("ncclSend", data.in + WORDS - words, words, NCCL_UINT32, 0, communicator,
             stream.handle);
        nccl("ncclRecv", data.out, words, NCCL_UINT32, 0, communicator, stream.handle);
        nccl("ncclGroupEnd");
        data.print();
    }
    nccl("ncclCommDestroy", communicator);
}

// Two processes share the GPU. Under different host ids, they talk through a loopback socket.
// It must be the first case of its process, since it forks.
CASE(nccl_two_ranks) {
    int channel[2];
    require(pipe(channel) == 0, "pipe");
    pid_t child = fork();
    require(child >= 0, "fork");
    int rank = child == 0;
    setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
    close(channel[rank]);
    NcclId id;
    if (rank == 0)
        nccl("ncclGetUniqueId", &id);
    require((rank ? read(channel[0], &id, sizeof id) : write(channel[1], &id, sizeof id)) ==
                sizeof id,
            "passing the id");
    {
        Buffers data;
        Stream stream;
        void *communicator;
        nccl("ncclCommInitRank", &communicator, 2, id, rank);
        nccl("ncclAllReduce", data.in + rank, data.out, size_t{1024}, NCCL_UINT32, NCCL_SUM,
             communicator, stream.handle);
        nccl("ncclAllGather", data.in + rank, data.out + 1024, size_t{1024}, NCCL_UINT32,
             communicator, stream.handle);
        stream.wait();
        if (rank == 0)
            data.print();
        nccl("ncclCommDestroy", communicator);
    }
    if (rank)
        exit(0);
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "the second rank");
}
