/* The JSON inside the page, which only the scripts of web/ read. Each part has a budget of bytes,
 * which keeps the page under 20 MB, and says what it left out. */
#ifndef WARPMETER_REPORT_HTML_DATA_H
#define WARPMETER_REPORT_HTML_DATA_H

#include "report/records.h"

#define HTML_TABLE_BUDGET 100000 /* each of about ten */
#define HTML_KERNEL_BUDGET 2500000
#define HTML_SOURCE_BUDGET 2000000
#define HTML_LABEL_BUDGET 1200000
#define HTML_HEAT_BUDGET 3000000 /* before base64, which takes a third more */
/* The timeline's slices come last, and take what the parts before them have left of this. */
#define HTML_DATA_BUDGET 17500000

/* The files of web/, as they go before the data and after it. */
extern const char html_before_data[], html_after_data[];

/* Starts a member of the open object or, without a key, an item of the open array. */
void html_begin(Buffer *json, const char *key, const char *opening);

/* A member {"rows": [objects], "left_out": N}. */
typedef struct {
    Fields fields;
    size_t limit, count, left_out;
} HtmlList;

HtmlList html_list_begin(Buffer *json, const char *key, size_t budget);
/* Opens the next object and closes the last. False once the budget is spent. */
bool html_list_next(HtmlList *list);
void html_list_end(HtmlList *list);

/* Seven bits to a byte, the lowest first. */
void html_pack_number(Buffer *packed, uint64_t number);
void html_add_base64(Buffer *json, const char *key, const Buffer *packed);
/* As it is shown where there is little room. */
void html_add_kernel_name(const Fields *fields, const char *key, const char *mangled);
/* Each kernel's place in the report, a uint32_t by its id. */
Buffer html_kernel_ranks(const Report *report);

/* Each adds members to the open object. This one returns how many kernels had room. */
size_t html_add_kernels(Buffer *json, const Report *report);
void html_add_sources(Buffer *json, const Report *report, size_t kernels_shown);
void html_add_timeline(Buffer *json, const Report *report, size_t kernels_shown);
void html_add_heat_maps(Buffer *json, const Report *report);

#endif
