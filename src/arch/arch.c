#include "arch/arch.h"

#include "base/span.h"

/* clang-format off */
static const Arch architectures[] = {
    {70, "Volta", false, 64, 8, 4, 256, {0, 8, 16, 32, 64, 96}, 0, false, false, 0},
    {72, "Volta", false, 64, 8, 4, 256, {0, 8, 16, 32, 64, 96}, 0, false, false, 0},
    {75, "Turing", false, 32, 8, 4, 256, {32, 64}, 63, false, false, 0},
    {80, "Ampere", false, 64, 8, 4, 128, {0, 8, 16, 32, 64, 100, 132, 164}, 63, false, false, 0},
    {86, "Ampere", false, 48, 8, 4, 128, {0, 8, 16, 32, 64, 100}, 63, false, false, 0},
    {87, "Ampere", false, 48, 8, 4, 128, {0, 8, 16, 32, 64, 100, 132, 164}, 63, false, false, 0},
    {89, "Ada", false, 48, 8, 4, 128, {0, 8, 16, 32, 64, 100}, 63, false, false, 0},
    {90, "Hopper", true, 64, 8, 4, 128, {0, 8, 16, 32, 64, 100, 132, 164, 196, 228}, 63, true, true,
     0xd0},
};
/* clang-format on */

const Arch *arch_find(unsigned sm) {
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].sm == sm)
            return &architectures[i];
    return NULL;
}
