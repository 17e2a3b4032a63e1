/* The roofline in each format. */
#ifndef WARPMETER_REPORT_ROOFLINE_OUTPUT_H
#define WARPMETER_REPORT_ROOFLINE_OUTPUT_H

#include "report/records.h"

/* Each kernel's time, rates and bound. Fails only for lack of memory. */
bool section_roofline(const Report *report, const Page *page);

/* How its launches were joined, and its place. */
void record_joined_kernel(const Fields *fields, const KernelSum *kernel);
/* The member "ceilings", with a comma before it. */
void json_add_ceilings(Buffer *json, const StoredDevice *device);

#endif
