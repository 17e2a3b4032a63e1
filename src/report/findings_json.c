#include "report/findings.h"
#include "report/records.h"

static void add_line(const Fields *fields, const FindingLine *line) {
    field_string(fields, "file", line ? line->path : NULL);
    field_number(fields, "line", line ? line->number : WIRE_NONE);
    field_string(fields, "text", line ? line->text : NULL);
    field_string(fields, "source_state", line ? source_state_name(line->state) : NULL);
}

static void add_lines(Buffer *json, const char *key, const Buffer *lines, size_t first) {
    text_format(json, ", \"%s\": [", key);
    for (size_t i = first; i < BUFFER_COUNT(lines, FindingLine); i++) {
        text_add(json, i > first ? ", {" : "{");
        add_line(&(Fields){json, FIELDS_JSON}, &BUFFER_ITEMS(lines, FindingLine)[i]);
        text_add(json, "}");
    }
    text_add(json, "]");
}

void findings_add_json(Buffer *json, const Findings *findings) {
    const Fields fields = {json, FIELDS_JSON};
    text_add(json, "[");
    for (size_t i = 0; i < BUFFER_COUNT(&findings->items, Finding); i++) {
        const Finding *finding = &BUFFER_ITEMS(&findings->items, Finding)[i];
        const FindingText *texts = &finding_texts[finding->kind];
        text_add(json, i ? ",\n{" : "\n{");
        field_string(&fields, "kind", texts->name);
        field_string(&fields, "title", texts->title);
        field_string(&fields, "kernel",
                     finding->kernel ? finding->kernel->setup->kernel->name : NULL);
        field_serial(&fields, "estimated_saving_ns", finding->saving_ns);
        field_real(&fields, "estimated_share", finding->share > 0, finding->share);
        add_line(&fields, finding->lines.size ? BUFFER_ITEMS(&finding->lines, FindingLine) : NULL);
        add_lines(json, "inlined_at", &finding->lines, 1);
        add_lines(json, "other_lines", &finding->others, 0);
        field_string(&fields, "function", finding->function);
        field_number(&fields, "address", finding->function ? finding->offset : WIRE_NONE);
        field_string(&fields, "opcode", finding->opcode);
        field_string(&fields, "range", finding->range);
        field_string(&fields, "evidence", (const char *)finding->evidence.data);
        field_string(&fields, "fix", texts->fix);
        text_add(json, "}");
    }
    text_add(json, "]");
}

void json_write_findings(Buffer *json, const Report *report) {
    Findings findings;
    json->failed |= !findings_of_report(&findings, report);
    text_add(json, "\"findings\": ");
    findings_add_json(json, &findings);
    field_string(&(Fields){json, FIELDS_JSON}, "findings_caveat", findings.unknown);
    text_add(json, ",\n");
    findings_clear(&findings);
}
