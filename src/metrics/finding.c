#include "metrics/finding.h"

const FindingText finding_texts[FINDING_KINDS] = {
    [FINDING_UNCOALESCED] = {"uncoalesced_access", "Uncoalesced access",
                             "Let neighbouring threads touch neighbouring addresses: give "
                             "threadIdx.x to the last index, keep a struct of arrays, or pass the "
                             "data through a tile in shared memory."},
    [FINDING_BANK_CONFLICTS] = {"bank_conflicts", "Bank conflicts",
                                "Spread a warp's addresses over the 32 banks: pad each row by one "
                                "word, as in tile[32][33], or swizzle the index."},
    [FINDING_DIVERGENCE] = {"divergence", "Divergence",
                            "Send the threads of a warp the same way: order the work so that "
                            "neighbours are alike, or branch on the warp's index."},
    [FINDING_SPILLS] = {"spills", "Spills to local memory",
                        "Allow more registers (__launch_bounds__, -maxrregcount), keep fewer "
                        "values alive, or unroll so that arrays are indexed by constants."},
    [FINDING_FP64] = {"accidental_fp64", "Accidental fp64",
                      "Unless the precision is wanted, write constants as 0.5f and call the float "
                      "functions, such as expf and powf."},
    [FINDING_ATOMICS] = {"contended_atomics", "Contended atomics",
                         "Combine the values in each thread, warp or block first, and issue one "
                         "atomic for the result."},
    [FINDING_OCCUPANCY] = {"low_occupancy", "Low occupancy",
                           "Ease that limit so that more warps fit: less shared memory or fewer "
                           "registers for each thread, or larger blocks where their number is the "
                           "limit. Or keep more loads in flight in each thread."},
    [FINDING_SMALL_GRID] = {"small_grid", "Grid too small",
                            "Launch at least as many blocks as there are SMs, and better several "
                            "times as many: split the work finer, batch it, or run such launches "
                            "side by side in streams."},
    [FINDING_LAUNCH_BOUND] = {"launch_bound", "Launch-bound stretch",
                              "Fuse the kernels, give each launch more work, or replay them as a "
                              "CUDA graph."},
    [FINDING_PAGEABLE] = {"pageable_copies", "Pageable copies",
                          "Pin the host's buffer (cudaMallocHost, cudaHostRegister, pin_memory in "
                          "PyTorch), and reuse it."},
    [FINDING_SYNCHRONISING] = {"needless_synchronising", "Needless synchronising",
                               "A stream keeps its work in order, so wait only where the host "
                               "needs a result. If it reads managed or pinned memory there, the "
                               "wait is needed."},
};
