#include "arch/arch.h"

#include "base/span.h"

/* clang-format off */
#define CHIP(number, name, warps, ...) \
    .sm = (number), .family = (name), .max_warps_per_sm = (warps), .register_step = 8, \
    .schedulers_per_sm = 4, .shared_carveouts_kb = {__VA_ARGS__}
#define CACHES(l1_kb, partitions) \
    .l1_and_shared_kb = (l1_kb), .l2_partitions = (partitions), .dram_fetch_sectors = 2
#define UP_TO_64_KB 0, 8, 16, 32, 64
#define UP_TO_164_KB UP_TO_64_KB, 100, 132, 164
#define UP_TO_228_KB UP_TO_164_KB, 196, 228

#define VOLTA .shared_step = 256
#define TURING .shared_step = 256, .uniform_registers = 63
#define AMPERE .shared_step = 128, .uniform_registers = 63
#define HOPPER .shared_step = 128, .uniform_registers = 63, .split_branch_offset = true, \
    .has_elect = true, .constants_address_offset = 0xd0
#define BLACKWELL .shared_step = 128, .uniform_registers = 63, .split_branch_offset = true

static const Arch architectures[] = {
    {CHIP(70, "Volta", 64, UP_TO_64_KB, 96), CACHES(128, 1), VOLTA},
    {CHIP(72, "Volta", 64, UP_TO_64_KB, 96), CACHES(128, 1), VOLTA},
    {CHIP(75, "Turing", 32, 32, 64), CACHES(96, 1), TURING},
    {CHIP(80, "Ampere", 64, UP_TO_164_KB), CACHES(192, 2), AMPERE},
    {CHIP(86, "Ampere", 48, UP_TO_64_KB, 100), CACHES(128, 1), AMPERE},
    {CHIP(87, "Ampere", 48, UP_TO_164_KB), CACHES(192, 1), AMPERE},
    {CHIP(89, "Ada", 48, UP_TO_64_KB, 100), CACHES(128, 1), AMPERE},
    {CHIP(90, "Hopper", 64, UP_TO_228_KB), CACHES(256, 2), HOPPER,
     .rewritable = true, .run_on_hardware = true},
    {CHIP(100, "Blackwell", 64, UP_TO_228_KB), CACHES(256, 2), BLACKWELL},
    {CHIP(103, "Blackwell", 64, UP_TO_228_KB), CACHES(256, 2), BLACKWELL},
    {CHIP(110, "Blackwell", 48, UP_TO_228_KB), CACHES(256, 1), BLACKWELL},
    {CHIP(120, "Blackwell", 48, UP_TO_64_KB, 100), CACHES(128, 1), BLACKWELL},
    {CHIP(121, "Blackwell", 48, UP_TO_64_KB, 100), CACHES(128, 1), BLACKWELL},
};
/* clang-format on */

const Arch *arch_find(unsigned sm) {
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].sm == sm)
            return &architectures[i];
    return NULL;
}
