/* Packs accesses for the tests that play the agent.
 *
 *   pack_accesses                    stdin: a count, that many Accesses, the listed addresses
 *                                    stdout: one block
 *   pack_accesses SIMULATION BLOCKS  stdout: full blocks of a simulated grid, each after its size
 */
#include <stdio.h>
#include <stdlib.h>

#include "../unit/simulated_trace.h"

static void read_batch(AccessBatch *batch) {
    uint64_t count = 0, address;
    Access access;
    if (fread(&count, sizeof count, 1, stdin) != 1)
        return;
    while (count-- && fread(&access, sizeof access, 1, stdin) == 1)
        buffer_append(&batch->accesses, &access, sizeof access);
    while (fread(&address, sizeof address, 1, stdin) == 1)
        buffer_append(&batch->addresses, &address, sizeof address);
}

int main(int argc, char **argv) {
    static SimulatedGrid grid;
    static AccessBatch batch;
    static Buffer packed;
    bool simulates = argc == 3;
    grid.simulation = simulates ? (Simulation)strtoul(argv[1], NULL, 10) : 0;
    AccessCodec *codec = access_codec_new();
    bool done = codec != NULL;
    for (size_t left = simulates ? strtoul(argv[2], NULL, 10) : 1; done && left; left--) {
        if (simulates)
            simulate_batch(&grid, ACCESS_BATCH_CAPACITY, &batch);
        else
            read_batch(&batch);
        packed.size = 0;
        done = accesses_pack(codec, &batch, &packed) &&
               (!simulates || fwrite(&packed.size, sizeof packed.size, 1, stdout) == 1) &&
               fwrite(packed.data, packed.size, 1, stdout) == 1;
    }
    access_codec_free(codec);
    return !done;
}
