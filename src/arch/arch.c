#include "arch/arch.h"

#include "base/span.h"

/* clang-format off */
#define CHIP(number, name, warps, ...) \
    .rewritable = true, .sm = (number), .family = (name), .max_warps_per_sm = (warps), .register_step = 8, \
    .schedulers_per_sm = 4, .shared_carveouts_kb = {__VA_ARGS__}
#define CACHES(l1_kb, partitions) \
    .l1_and_shared_kb = (l1_kb), .l2_partitions = (partitions), .dram_fetch_sectors = 2
#define RATES(...) .fma_per_cycle = {__VA_ARGS__}
#define UP_TO_64_KB 0, 8, 16, 32, 64
#define UP_TO_164_KB UP_TO_64_KB, 100, 132, 164
#define UP_TO_228_KB UP_TO_164_KB, 196, 228

#define UNIFORMS(count, bits) .uniform_registers = (count), .uniform_field_bits = (bits)
#define CAUTIOUS .register_cycles = 9, .predicate_cycles = 15
#define BEFORE_HOPPER .constants_address_offset = 0x50, .call_relocation = 58, \
    .queued_fp64 = true, CAUTIOUS
#define BEFORE_AMPERE .shared_step = 256, .scoped_memory_orders = true, .queued_fp16 = true, BEFORE_HOPPER
#define SINCE_HOPPER .shared_step = 128, .float_atomic_opcodes = true, .split_branch_offset = true, \
    .call_relocation = 75, .has_descriptors = true

#define VOLTA BEFORE_AMPERE, UNIFORMS(0, 6)
#define TURING BEFORE_AMPERE, UNIFORMS(63, 6)
#define AMPERE BEFORE_HOPPER, UNIFORMS(63, 6), .shared_step = 128, .has_descriptors = true
#define HOPPER SINCE_HOPPER, UNIFORMS(63, 6), .has_elect = true, .constants_address_offset = 0xd0
#define BLACKWELL SINCE_HOPPER, UNIFORMS(80, 8), .constants_address_offset = 0x120, \
    .moved_address_bits = true, .has_mercury = true, CAUTIOUS

static const Arch architectures[] = {
    {CHIP(70, "Volta", 64, UP_TO_64_KB, 96), CACHES(128, 1),
     RATES(64, 32, 128, 512), VOLTA},
    {CHIP(72, "Volta", 64, UP_TO_64_KB, 96), CACHES(128, 1),
     RATES(64, 0, 128, 512), VOLTA},
    {CHIP(75, "Turing", 32, 32, 64), CACHES(96, 1),
     RATES(64, 2, 128, 512), TURING},
    {CHIP(80, "Ampere", 64, UP_TO_164_KB), CACHES(192, 2),
     RATES(64, 32, 256, 1024, 512, 0, 64), AMPERE},
    {CHIP(86, "Ampere", 48, UP_TO_64_KB, 100), CACHES(128, 1),
     RATES(128, 2, 128, 512, 256), AMPERE},
    {CHIP(87, "Ampere", 48, UP_TO_164_KB), CACHES(192, 1),
     RATES(128, 0, 0, 1024, 512), AMPERE},
    {CHIP(89, "Ada", 48, UP_TO_64_KB, 100), CACHES(128, 1),
     RATES(128, 2, 128, 512, 256, 1024), AMPERE},
    {CHIP(90, "Hopper", 64, UP_TO_228_KB), CACHES(256, 2),
     RATES(128, 64, 256, 2048, 1024, 4096, 128), HOPPER,
     .run_on_hardware = true},
    {CHIP(100, "Blackwell", 64, UP_TO_228_KB), CACHES(256, 2),
     RATES(128, 64), BLACKWELL},
    {CHIP(103, "Blackwell", 64, UP_TO_228_KB), CACHES(256, 2),
     RATES(128), BLACKWELL, .queued_fp64 = true},
    {CHIP(110, "Blackwell", 48, UP_TO_228_KB), CACHES(256, 1),
     RATES(128), BLACKWELL, .queued_fp64 = true},
    {CHIP(120, "Blackwell", 48, UP_TO_64_KB, 100), CACHES(128, 1),
     RATES(128, 2), BLACKWELL, .queued_fp64 = true},
    {CHIP(121, "Blackwell", 48, UP_TO_64_KB, 100), CACHES(128, 1),
     RATES(128), BLACKWELL, .queued_fp64 = true},
};
/* clang-format on */

const Arch *arch_find(unsigned sm) {
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].sm == sm)
            return &architectures[i];
    return NULL;
}
