#include "report/nvprof_cells.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "report/values.h"

#define GAP 2
#define ID_WIDTH 10
#define STEPS 4
#define MAX_DECIMALS 6
#define MIN_FIXED 0.01
#define NUMBER_SIZE 64

static const char *const unit_names[][STEPS] = {
    [SCALE_TIME] = {"ns", "us", "ms", "s"},
    [SCALE_SIZE] = {"B", "KB", "MB", "GB"},
    [SCALE_RATE] = {"B/s", "KB/s", "MB/s", "GB/s"},
};

static double scaled(Scale scale, int step, double value) {
    static const double decimal[] = {1, 1e-3, 1e-6, 1e-9},
                        binary[] = {1, 0x1p-10, 0x1p-20, 0x1p-30};
    return value * (scale == SCALE_TIME ? decimal : binary)[step];
}

static int step_for(Scale scale, double value) {
    int step = 0;
    while (step < STEPS - 1 && scaled(scale, step, value) >= 1000)
        step++;
    return step;
}

bool page_has_units_row(const NvprofPage *page) {
    return page->style.csv || page->style.unit != NVPROF_BY_VALUE;
}

Unit unit_for_column(const NvprofPage *page, Scale scale, double largest) {
    if (scale == SCALE_TIME && page->style.unit <= NVPROF_S)
        return (Unit){scale, page->style.unit};
    return (Unit){scale, page_has_units_row(page) ? step_for(scale, largest) : -1};
}

static int room_in(const NvprofPage *page, int width) {
    return page->cells ? width - GAP : width;
}

static void add_spaces(Buffer *line, int count) {
    char *spaces = count > 0 ? buffer_extend(line, (size_t)count) : NULL;
    if (spaces)
        memset(spaces, ' ', (size_t)count);
}

void cell_bare(NvprofPage *page, int width, const char *text) {
    if (page->style.csv) {
        text_add(&page->line, page->cells ? "," : "");
    } else {
        add_spaces(&page->line, page->cells ? GAP : 0);
        add_spaces(&page->line, room_in(page, width) - (int)text_width(text));
    }
    text_add(&page->line, text);
    page->cells++;
}

static void add_text_cell(NvprofPage *page, int width, const char *text, bool clip) {
    if (page->style.csv) {
        cell_bare(page, width, "");
        csv_add_string(&page->line, text);
        return;
    }
    Buffer shown = {0};
    text_add_printable(&shown, text);
    if (clip)
        shown.size = text_prefix_size(text_string(&shown), (size_t)room_in(page, width));
    cell_bare(page, width, text_string(&shown));
    page->failed |= shown.failed;
    buffer_clear(&shown);
}

void cell_text(NvprofPage *page, int width, const char *text) {
    add_text_cell(page, width, text, false);
}

void cell_clipped(NvprofPage *page, int width, const char *text) {
    add_text_cell(page, width, text, true);
}

void cell_name(NvprofPage *page, int least_width, const char *text) {
    cell_text(page, least_width + GAP, text);
}

void cell_absent(NvprofPage *page, int width) {
    cell_bare(page, width, page->style.csv ? "" : "-");
}

void cell_unit(NvprofPage *page, int width, Unit unit) {
    cell_bare(page, width, unit_names[unit.scale][unit.step]);
}

void cell_count(NvprofPage *page, int width, WideCount count) {
    page->cell.size = 0;
    text_add_count(&page->cell, count);
    cell_bare(page, width, text_string(&page->cell));
}

/* printf would round halves to even. */
static double round_half_up(double value, int decimals) {
    double factor = pow(10, decimals);
    return floor(value * factor + 0.5) / factor;
}

/* Divides step by step as nvprof does, since the errors of that decide how a half is rounded. */
static double round_significant(double value, int decimals) {
    int exponent = 0;
    for (; value >= 10; exponent++)
        value /= 10;
    for (; value < 1; exponent--)
        value *= 10;
    return round_half_up(value, decimals) * pow(10, exponent);
}

/* Fills `room` characters, the suffix included. */
static void fit(char text[NUMBER_SIZE], int room, double value, const char *suffix) {
    int digits = room - (int)strlen(suffix);
    double limit = pow(10, floor((room - 1) / 2.0));
    if (value >= limit || (value > 0 && value < MIN_FIXED)) {
        int decimals = digits > 6 ? digits - 6 : 0;

        snprintf(text, NUMBER_SIZE, "%.*e%s", decimals, round_significant(value, decimals), suffix);
        return;
    }
    int decimals = digits - 1 - (value < 10 ? 1 : (int)log10(value) + 1);
    decimals = decimals > MAX_DECIMALS ? MAX_DECIMALS : decimals;
    int length = snprintf(text, NUMBER_SIZE, "%.*f", decimals, round_half_up(value, decimals));
    length = length < digits ? length : digits;
    snprintf(text + length, NUMBER_SIZE - (size_t)length, "%s", suffix);
}

void cell_real(NvprofPage *page, int width, double value) {
    char text[NUMBER_SIZE];
    if (page->style.csv)
        snprintf(text, sizeof text, "%f", value);
    else
        fit(text, room_in(page, width) < 32 ? room_in(page, width) : 32, value, "");
    cell_bare(page, width, text);
}

void cell_quantity(NvprofPage *page, int width, Unit unit, double value) {
    int step = unit.step < 0 ? step_for(unit.scale, value) : unit.step;
    const char *suffix = unit.step < 0 ? unit_names[unit.scale][step] : "";
    char text[NUMBER_SIZE];
    if (!step && unit.scale != SCALE_RATE && value < 1000)
        snprintf(text, sizeof text, "%d%s", (int)value, suffix);
    else if (page->style.csv)
        snprintf(text, sizeof text, "%f%s", scaled(unit.scale, step, value), suffix);
    else
        fit(text, room_in(page, width), scaled(unit.scale, step, value), suffix);
    cell_bare(page, width, text);
}

void cell_percent(NvprofPage *page, int width, double value, bool with_sign) {
    char text[NUMBER_SIZE];
    snprintf(text, sizeof text, "%.*f%s", page->style.csv ? MAX_DECIMALS : 2, value,
             with_sign ? "%" : "");
    cell_bare(page, width, text);
}

const char *page_device_name(NvprofPage *page, uint32_t ordinal) {
    const Buffer *devices = &page->profile->devices;
    const char *name = "Unknown";
    for (size_t i = 0; i < BUFFER_COUNT(devices, NvprofDevice); i++)
        if (BUFFER_ITEMS(devices, NvprofDevice)[i].ordinal == ordinal)
            name = nvprof_string(page->profile, BUFFER_ITEMS(devices, NvprofDevice)[i].name);
    page->cell.size = 0;
    text_add(&page->cell, name);
    if (ordinal != WIRE_NONE)
        text_format(&page->cell, " (%u)", ordinal);
    return text_string(&page->cell);
}

void cell_device(NvprofPage *page, int width, uint32_t ordinal) {
    cell_clipped(page, width, page_device_name(page, ordinal));
}

int page_id_width(const NvprofPage *page, bool of_streams) {
    const Buffer *labels = &page->profile->labels;
    size_t width = ID_WIDTH;
    for (size_t i = 0; i < BUFFER_COUNT(labels, NvprofLabel); i++) {
        const NvprofLabel *label = &BUFFER_ITEMS(labels, NvprofLabel)[i];
        size_t needed = text_width(nvprof_string(page->profile, label->name)) + GAP;
        if ((label->stream != WIRE_NONE) == of_streams && needed > width)
            width = needed;
    }
    return (int)width;
}

static void cell_labelled(NvprofPage *page, NvprofPlace place, uint32_t stream) {
    int width = page_id_width(page, stream != WIRE_NONE);
    const Buffer *labels = &page->profile->labels;
    for (size_t i = 0; i < BUFFER_COUNT(labels, NvprofLabel); i++) {
        const NvprofLabel *label = &BUFFER_ITEMS(labels, NvprofLabel)[i];
        if (label->place.context == place.context && label->stream == stream) {
            cell_text(page, width, nvprof_string(page->profile, label->name));
            return;
        }
    }
    char text[NUMBER_SIZE];
    snprintf(text, sizeof text, "%u", stream == WIRE_NONE ? place.context : stream);
    cell_text(page, width, text);
}

void cell_context(NvprofPage *page, NvprofPlace place) {
    if (place.context == WIRE_NONE)
        cell_absent(page, page_id_width(page, false));
    else
        cell_labelled(page, place, WIRE_NONE);
}

void cell_stream(NvprofPage *page, const NvprofActivity *activity) {
    cell_labelled(page, activity->place, activity->stream);
}

void end_row(NvprofPage *page) {
    while (page->line.size && page->line.data[page->line.size - 1] == ' ')
        page->line.size--;
    text_add(&page->line, "\n");
    text_flush(&page->line, page->out);
    page->cells = 0;
}

void page_line(NvprofPage *page, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        page->failed = true;
        return;
    }
    text_add_printable(&page->line, text);
    free(text);
    end_row(page);
}

const char *page_activity_name(NvprofPage *page, uint32_t name) {
    const char *mangled = nvprof_string(page->profile, name);
    if (!page->names.size)
        buffer_extend(&page->names, interner_count(&page->profile->strings) * sizeof(Buffer));
    if (page->style.mangled || name >= BUFFER_COUNT(&page->names, Buffer))
        return mangled;
    Buffer *known = &BUFFER_ITEMS(&page->names, Buffer)[name];
    if (!known->size)
        nvprof_add_kernel_name(known, mangled);
    page->failed |= known->failed;
    return text_string(known);
}

const char *or_unnamed(const char *name) {
    return *name ? name : "<unnamed>";
}

bool nvprof_page_clear(NvprofPage *page, Status *status) {
    bool failed = page->failed || page->line.failed || page->cell.failed || page->names.failed;
    for (size_t i = 0; i < BUFFER_COUNT(&page->names, Buffer); i++)
        buffer_clear(&BUFFER_ITEMS(&page->names, Buffer)[i]);
    buffer_clear(&page->names);
    buffer_clear(&page->line);
    buffer_clear(&page->cell);
    return !failed || status_no_memory(status);
}
