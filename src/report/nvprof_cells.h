/* The cells of nvprof's tables. In text, a cell is right-aligned in `width`, which includes the
 * two spaces before it; a first column has none of those. CSV ignores the width. */
#ifndef WARPMETER_REPORT_NVPROF_CELLS_H
#define WARPMETER_REPORT_NVPROF_CELLS_H

#include "report/nvprof.h"

typedef enum {
    SCALE_TIME,
    SCALE_SIZE,
    SCALE_RATE,
} Scale;

/* A column of quantities. `step` counts from ns, B or B/s; negative if each value picks its own. */
typedef struct {
    Scale scale;
    int step;
} Unit;

bool page_has_units_row(const NvprofPage *page);
int page_id_width(const NvprofPage *page, bool of_streams);
Unit unit_for_column(const NvprofPage *page, Scale scale, double largest);

void cell_text(NvprofPage *page, int width, const char *text);
/* Cut to the width in text. */
void cell_clipped(NvprofPage *page, int width, const char *text);
/* Never quoted. */
void cell_bare(NvprofPage *page, int width, const char *text);
void cell_absent(NvprofPage *page, int width);
void cell_unit(NvprofPage *page, int width, Unit unit);
void cell_count(NvprofPage *page, int width, WideCount count);
void cell_quantity(NvprofPage *page, int width, Unit unit, double value);
/* As many digits as the width takes, or scientific notation. */
void cell_real(NvprofPage *page, int width, double value);
void cell_percent(NvprofPage *page, int width, double value, bool with_sign);
/* The last column, which has no limit. */
void cell_name(NvprofPage *page, int least_width, const char *text);
void cell_device(NvprofPage *page, int width, uint32_t ordinal);
/* These two have the width of page_id_width, which grows with the user's names. */
void cell_context(NvprofPage *page, NvprofPlace place);
void cell_stream(NvprofPage *page, const NvprofActivity *activity);
void end_row(NvprofPage *page);

/* A line of its own, made printable. */
void page_line(NvprofPage *page, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Valid while the page is. */
const char *page_activity_name(NvprofPage *page, uint32_t name);
/* Such as "Xavier (0)"; valid until the next cell. */
const char *page_device_name(NvprofPage *page, uint32_t ordinal);
const char *or_unnamed(const char *name);

#endif
