/* Findings for a terminal. */
#include "report/findings.h"
#include "report/sections.h"
#include "report/values.h"

#define INDENT 4
#define SHOWN_BY_DEFAULT 10
#define CALLERS_SHOWN 4

static void say(const Page *page, Tone tone, Buffer *text) {
    page_paragraph(page, tone, INDENT, text_string(text));
    text->size = 0;
}

static void add_place(Buffer *text, const FindingLine *line, const FindingLine *beside) {
    if (beside && text_equal(line->path, beside->path))
        text_format(text, "line %u", line->number);
    else
        text_format(text, "%s:%u", line->path, line->number);
}

/* Two digits are all that it can claim. */
static void add_estimate(Buffer *text, uint64_t time_ns) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    uint64_t step = 1;
    while (time_ns / step >= 100)
        step *= 10;
    double time = (double)(time_ns - time_ns % step);
    size_t unit = 0;
    for (; time >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        time /= 1000;
    text_format(text, "%g %s", time, units[unit]);
}

static void write_heading(const Finding *finding, size_t rank, const Page *page, Buffer *text) {
    char lead[24];
    snprintf(lead, sizeof lead, "%zu", rank + 1);
    text_add(text, finding_texts[finding->kind].title);
    if (finding->kernel) {
        text_add(text, " in ");
        label_kernel(text, finding->kernel->setup->kernel->name, page->width / 3);
    }
    text_add(text, ": could save about ");
    if (finding->saving_ns) {
        add_estimate(text, finding->saving_ns);
        text_add(text, ", ");
    }
    text_format(text, "%d%% of %s", finding->share < 0.01 ? 1 : (int)(100 * finding->share),
                finding->kernel ? "its time" : "the GPU's span");
    fputc('\n', page->out);
    page_item(page, TONE_HEADING, lead, INDENT, text_string(text));
    text->size = 0;
}

static void write_lines(const Finding *finding, const Page *page, Buffer *text) {
    const FindingLine *lines = BUFFER_ITEMS(&finding->lines, FindingLine);
    size_t count = BUFFER_COUNT(&finding->lines, FindingLine);
    add_place(text, lines, NULL);
    for (size_t i = 1; i < count; i++) {
        if (i >= CALLERS_SHOWN && i + 1 < count) {
            text_add(text, i == CALLERS_SHOWN ? ", ..." : "");
            continue;
        }
        text_add(text, i == 1 ? ", inlined at " : ", at ");
        add_place(text, &lines[i], i <= CALLERS_SHOWN ? &lines[i - 1] : NULL);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&finding->others, FindingLine); i++) {
        text_add(text, i ? ", " : "; also ");
        add_place(text, &BUFFER_ITEMS(&finding->others, FindingLine)[i], lines);
    }
    say(page, TONE_PLAIN, text);
    if (lines->text) {
        source_add_text(text, lines->text + strspn(lines->text, " \t"));
        page_paragraph(page, TONE_PLAIN, INDENT + INDENT, text_string(text));
        text->size = 0;
    }
    if (lines->state == SOURCE_CHANGED || lines->state == SOURCE_UNVERIFIED)
        page_paragraph(page, TONE_WARNING, INDENT, source_state_caveat(lines->state));
}

static void write_finding(const Finding *finding, const Page *page, Buffer *text) {
    if (finding->lines.size) {
        write_lines(finding, page, text);
    } else if (finding->function) {
        text_format(text, "%s at 0x%04x", finding->opcode, finding->offset);
        if (!text_equal(finding->function, finding->kernel->setup->kernel->name)) {
            text_add(text, " of ");
            label_kernel(text, finding->function, page->width / 3);
        }
        text_add(text, "; " SOURCE_ADVICE);
        say(page, TONE_PLAIN, text);
    } else if (finding->range) {
        text_format(text, "In the NVTX range '%s'", finding->range);
        say(page, TONE_PLAIN, text);
    }
    page_paragraph(page, TONE_PLAIN, INDENT, (const char *)finding->evidence.data);
    text_format(text, "Fix: %s", finding_texts[finding->kind].fix);
    say(page, TONE_PLAIN, text);
}

bool section_findings(const Report *report, const Page *page) {
    Findings findings;
    Buffer text = {0};
    bool found = findings_of_report(&findings, report);
    size_t count = BUFFER_COUNT(&findings.items, Finding), shown = section_row_count(report, count);
    if (report->request.view != VIEW_FINDINGS && shown > SHOWN_BY_DEFAULT)
        shown = SHOWN_BY_DEFAULT;
    if (found)
        section_paragraph(page, TONE_HEADING, count ? "Findings:" : "No findings.");
    for (size_t i = 0; found && i < shown; i++) {
        write_heading(&BUFFER_ITEMS(&findings.items, Finding)[i], i, page, &text);
        write_finding(&BUFFER_ITEMS(&findings.items, Finding)[i], page, &text);
    }
    if (shown < count)
        text_format(&text, "%zu more not shown; 'warpmeter report --findings' lists all. ",
                    count - shown);
    text_add(&text, count ? FINDINGS_LEGEND " " : "");
    text_add(&text, findings.unknown ? findings.unknown : "");
    if (found && text.size)
        section_paragraph(page, TONE_FAINT, text_string(&text));
    found = found && !text.failed;
    buffer_clear(&text);
    findings_clear(&findings);
    return found;
}
