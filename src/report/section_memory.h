/* Memory instructions in the report for a terminal. Both return false if out of memory. */
#ifndef WARPMETER_REPORT_SECTION_MEMORY_H
#define WARPMETER_REPORT_SECTION_MEMORY_H

#include "report/profile.h"

#define MEMORY_LEGEND                                                                              \
    "Excess: 32-byte sectors beyond the fewest that could hold the bytes. Conflicts: passes "      \
    "over the banks of shared memory (wavefronts) beyond the ideal. A - here can also mark a "     \
    "figure that does not apply."

/* Ranked by excess sectors plus bank conflicts; nothing if there are none. */
bool section_worst_memory(const Report *report, const Page *page);

/* Sets `any` if it wrote a table. */
bool section_memory_of_code(const Profile *profile, const Page *page, bool *any);

#endif
