// Thousands of patterns of lanes that are regular or just fail to be, where a probe's quick test
// could go wrong. The host works out their counts by the rules of docs/counting.md.
#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "../kernels/harness.h"

constexpr unsigned WARPS = 2048, THREADS = 128, ELEMENTS = 2048, WIDEST = 16;

// A lane's entry in the table is its element, with these.
constexpr unsigned GUARDED_OFF = 1 << 30, GONE = 1u << 31;

enum Kind {
    GLOBAL_LOAD,
    SHARED_LOAD,
    SHARED_STORE,
    SHARED_ATOMIC,
    COPY,
    FILLING_COPY,
    MATRICES
};

// The access is guarded only where the kernel is told to be.
#define ACCESS(text)                                                                               \
    asm volatile("{.reg .pred p; .reg .b32 a, b, c, d; setp.ne.u32 p, %0, 0;" text "}" ::"r"(on),  \
                 "r"(near), "l"(far), "n"(WIDTH)                                                   \
                 : "memory")
#define OF_WIDTH(make)                                                                             \
    if (WIDTH == 1)                                                                                \
        ACCESS(make("u8", "a"));                                                                   \
    else if (WIDTH == 2)                                                                           \
        ACCESS(make("u16", "a"));                                                                  \
    else if (WIDTH == 4)                                                                           \
        ACCESS(make("u32", "a"));                                                                  \
    else if (WIDTH == 8)                                                                           \
        ACCESS(make("v2.u32", "{a, b}"));                                                          \
    else                                                                                           \
        ACCESS(make("v4.u32", "{a, b, c, d}"))
#define LOAD_GLOBAL(type, data) "@p ld.volatile.global." type " " data ", [%2];"
#define LOAD_SHARED(type, data) "@p ld.volatile.shared." type " " data ", [%1];"
#define STORE_SHARED(type, data)                                                                   \
    "mov.b32 a, 1; mov.b32 b, 2; mov.b32 c, 3; mov.b32 d, 4; @p st.volatile.shared." type          \
    " [%1], " data ";"

template <Kind KIND, unsigned WIDTH, bool GUARDED>
static __device__ void make_access(uint32_t *out, const uint32_t *in, const unsigned *table) {
    __shared__ uint4 storage[ELEMENTS];
    unsigned entry = table[thread_index()], offset = entry % ELEMENTS * WIDTH;
    if (KIND != MATRICES && entry & GONE)
        return;
    unsigned on = !(GUARDED && entry & GUARDED_OFF), near = shared_address(storage) + offset;
    const char *far = reinterpret_cast<const char *>(in) + offset;
    if constexpr (KIND == GLOBAL_LOAD) {
        OF_WIDTH(LOAD_GLOBAL);
    } else if constexpr (KIND == SHARED_LOAD) {
        OF_WIDTH(LOAD_SHARED);
    } else if constexpr (KIND == SHARED_STORE) {
        OF_WIDTH(STORE_SHARED);
    } else if constexpr (KIND == SHARED_ATOMIC) {
        ACCESS("@p atom.shared.exch.b32 a, [%1], %1;");
    } else if constexpr (KIND == COPY) {
        ACCESS("@p cp.async.ca.shared.global [%1], [%2], %3; cp.async.wait_all;");
    } else if constexpr (KIND == FILLING_COPY) {
        ACCESS("not.pred p, p; cp.async.ca.shared.global [%1], [%2], %3, p; cp.async.wait_all;");
    } else {
        ACCESS("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {a, b}, [%1];"
               "st.volatile.shared.v2.u32 [%1], {a, b};"
               "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a, b, c, d}, [%1];"
               "st.volatile.shared.v4.u32 [%1], {a, b, c, d};");
    }
    out[thread_index() % WORDS] = 1; // or the guard would become an exit
}

using Warp = std::array<unsigned, 32>;

static Warp invent_warp(std::mt19937 &random) {
    auto one_of = [&](std::initializer_list<unsigned> values) {
        return values.begin()[random() % values.size()];
    };
    unsigned run = one_of({1, 2, 4, 8, 16, 32}), alike = one_of({1, 1, 1, 1, 2, 4, 32});
    unsigned pitch = one_of({run, run, 2 * run, run + 1, run + 8, 32, 33, 40, 0, -run});
    unsigned start = ELEMENTS / 4 + one_of({0, 0, 0, 1, 2, 4}), swizzle = one_of({0, 0, 1, 2, 4});
    unsigned lane_bits = one_of({31, 31, 31, 31, 29, 15}), across = one_of({0, 0, 0, 1});
    Warp warp;
    for (unsigned lane = 0; lane < 32; lane++) {
        unsigned place = (lane & lane_bits) / alike, rows = 32 / run;
        unsigned row = across ? place % rows : place / run;
        unsigned column = across ? place / rows : place % run;
        warp[lane] = (start + row * pitch + (column ^ row * swizzle % 8)) % ELEMENTS;
    }
    unsigned one = random() % 32, other = random() % 32, change = random() % 8;
    if (change == 0)
        std::swap(warp[one], warp[other]);
    else if (change == 1)
        warp[one] = warp[other];
    else if (change == 2)
        warp[one] = (warp[one] + one_of({1, 8, 32, 128})) % ELEMENTS;
    for (unsigned flag : {GUARDED_OFF, GONE}) {
        unsigned any = random(),
                 lanes = one_of({0, 0, 0, 0, 0, 0, ALL_LANES, 1u << one, ~0u << other, any});
        for (unsigned lane = 0; lane < 32; lane++)
            warp[lane] |= lanes >> lane & 1 ? flag : 0;
    }
    return warp;
}

// Lanes before `end` take part unless their entries have one of the flags.
struct Request {
    const Warp &warp;
    unsigned width, flags, end = 32;

    bool has(unsigned lane) const {
        return lane < end && !(warp[lane] & flags);
    }

    unsigned address(unsigned lane) const {
        return warp[lane] % ELEMENTS * width;
    }

    // Whether no lane from `first` on comes before it with an address in the same unit.
    bool is_first(unsigned lane, unsigned first, unsigned unit) const {
        for (unsigned other = first; other < lane; other++)
            if (has(other) && address(other) / unit == address(lane) / unit)
                return false;
        return has(lane);
    }

    uint64_t distinct(unsigned unit) const {
        unsigned count = 0;
        for (unsigned lane = 0; lane < 32; lane++)
            count += is_first(lane, 0, unit);
        return count;
    }

    bool pairs_up(unsigned distance) const {
        for (unsigned lane = 0; lane < 32; lane++)
            if (has(lane) && has(lane ^ distance) && address(lane) != address(lane ^ distance))
                return false;
        return true;
    }
};

struct Counts {
    uint64_t requests = 0, sectors = 0, bytes = 0, wavefronts = 0, conflicts = 0;

    void add(const Request &request, bool may_merge, bool serial) {
        requests += request.distinct(1) != 0;
        sectors += request.distinct(32);
        bytes += request.distinct(1) * request.width;
        unsigned size = request.width > 4 ? 128 / request.width : 32;
        if (may_merge && size < 32 && (request.pairs_up(1) || request.pairs_up(2)))
            size *= 2;
        for (unsigned first = 0; first < 32; first += size) {
            unsigned turns[32] = {}, passes = 0;
            for (unsigned lane = first; lane < first + size; lane++)
                if (serial ? request.has(lane) : request.is_first(lane, first, 4))
                    passes = std::max(passes, ++turns[request.address(lane) / 4 % 32]);
            wavefronts += passes;
            conflicts += passes - (passes != 0);
        }
    }
};

static void expect_banks(const std::string &name, const Counts &counts) {
    expect((name + "_transactions").c_str(), counts.wavefronts);
    expect((name + "_bank_conflicts").c_str(), counts.conflicts);
    expect((name + "_bytes").c_str(), counts.bytes);
}

static void expect_counts(const std::vector<Warp> &warps, Kind kind, unsigned width, bool guarded) {
    unsigned flags = guarded ? GONE | GUARDED_OFF : GONE;
    Counts counts, targets;
    for (const Warp &warp : warps) {
        if (kind == MATRICES) {
            counts.add({warp, width, 0, 16}, false, false);
            counts.add({warp, width, 0}, false, false);
            continue;
        }
        counts.add({warp, width, flags}, kind == SHARED_LOAD, kind == SHARED_ATOMIC);
        targets.add({warp, width, kind == FILLING_COPY ? GONE : flags}, false, true);
    }
    if (kind == GLOBAL_LOAD) { // and the table
        expect("global_load_requests", counts.requests + WARPS);
        expect("gld_transactions", counts.sectors + 4 * WARPS);
        expect("gld_bytes", counts.bytes + 128 * WARPS);
    } else if (kind == COPY || kind == FILLING_COPY) {
        expect("async_copy_requests", targets.requests);
        expect("async_copy_transactions", counts.sectors);
        expect("async_copy_bytes", counts.bytes);
        expect("async_copy_shared_transactions", targets.wavefronts);
        expect("async_copy_bank_conflicts", targets.conflicts);
    } else if (kind == MATRICES) {
        expect("ldmatrix_transactions", counts.wavefronts);
        expect("ldmatrix_bank_conflicts", counts.conflicts);
    } else {
        expect_banks(kind == SHARED_LOAD    ? "shared_load"
                     : kind == SHARED_STORE ? "shared_store"
                                            : "shared_atomic",
                     counts);
    }
}

static void run(const char *name, void (*kernel)(uint32_t *, const uint32_t *, const unsigned *),
                Kind kind, unsigned width, bool guarded) {
    std::mt19937 random(kind * WIDEST + width);
    std::vector<Warp> warps(WARPS);
    for (Warp &warp : warps)
        warp = invent_warp(random);
    Buffers data;
    unsigned *table;
    CHECK(cudaMalloc(&table, WARPS * sizeof(Warp)));
    CHECK(cudaMemcpy(table, warps.data(), WARPS * sizeof(Warp), cudaMemcpyHostToDevice));
    announce_launch(name);
    kernel<<<WARPS * 32 / THREADS, THREADS>>>(data.out, data.in, table);
    CHECK(cudaGetLastError());
    expect_counts(warps, kind, width, guarded);
    data.print();
    CHECK(cudaFree(table));
}

#define ONE_CASE(name, kind, width, guarded)                                                       \
    KERNEL name(uint32_t *out, const uint32_t *in, const unsigned *table) {                        \
        make_access<kind, width, guarded>(out, in, table);                                         \
    }                                                                                              \
    CASE(name) {                                                                                   \
        run(#name, name, kind, width, guarded);                                                    \
    }
#define CASES(name, kind, width)                                                                   \
    ONE_CASE(name##_##width, kind, width, false)                                                   \
    ONE_CASE(guarded_##name##_##width, kind, width, true)
#define WIDE_CASES(name, kind) CASES(name, kind, 4) CASES(name, kind, 8) CASES(name, kind, 16)
#define ALL_CASES(name, kind) CASES(name, kind, 1) CASES(name, kind, 2) WIDE_CASES(name, kind)

ALL_CASES(global_load, GLOBAL_LOAD)
ALL_CASES(shared_load, SHARED_LOAD)
ALL_CASES(shared_store, SHARED_STORE)
CASES(shared_atomic, SHARED_ATOMIC, 4)
WIDE_CASES(copy, COPY)
ONE_CASE(filling_copy_4, FILLING_COPY, 4, true)
ONE_CASE(filling_copy_16, FILLING_COPY, 16, true)
ONE_CASE(matrices, MATRICES, 16, false)
