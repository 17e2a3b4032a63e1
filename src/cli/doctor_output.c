/* A checkup as text and as JSON. */
#include "cli/doctor_checkup.h"
#include "os/host.h"
#include "report/records.h"
#include "report/values.h"

#define INDENT 14
#define FIX_INDENT 7

static const char *const verdict_names[] = {[SELF_TEST_NOT_NEEDED] = "not needed",
                                            [SELF_TEST_PASSED] = "passed",
                                            [SELF_TEST_FAILED] = "failed",
                                            [SELF_TEST_UNDECIDED] = "undecided"};

static void add_cuda_version(Buffer *text, int version) {
    if (version)
        text_format(text, "%d.%d", version / 1000, version % 1000 / 10);
}

/* Empties the text. */
static void print_row(const Page *page, const char *label, Buffer *text) {
    char lead[48];
    snprintf(lead, sizeof lead, "  %s", label);
    page_item(page, TONE_PLAIN, lead, INDENT, text_string(text));
    text->size = 0;
}

/* Joins the parts of a row with commas, and leaves out those that are unknown. */
static void add_part(Buffer *text, const char *before, const char *value) {
    if (*value)
        text_format(text, "%s%s%s", text->size ? ", " : "", before, value);
}

static void print_heading(const Page *page, const char *heading) {
    fputc('\n', page->out);
    page_paragraph(page, TONE_HEADING, 0, heading);
}

static void print_system(const System *system, const Page *page, Buffer *text) {
    add_part(text, "", system->name);
    add_part(text, "Linux ", system->kernel);
    add_part(text, "", system->cpu);
    add_part(text, "glibc ", system->libc);
    print_row(page, "System", text);
    if (system->is_jetson) {
        add_part(text, "", *system->model ? system->model : "of an unknown model");
        add_part(text, "JetPack ", system->jetpack);
        add_part(text, "L4T ", system->l4t);
        print_row(page, "Jetson", text);
    }
    add_part(text, "a container: ", system->container);
    add_part(text, "WSL", system->wsl == 1 ? "1" : system->wsl ? "2" : "");
    text_add(text, text->size ? "" : "no container, and not WSL");
    print_row(page, "Runs in", text);
    text_format(text, "%s%suid %u, in the groups", system->user, *system->user ? ", " : "",
                system->uid);
    for (size_t i = 0; i < BUFFER_COUNT(&system->groups, Group); i++)
        text_format(text, " %s", BUFFER_ITEMS(&system->groups, Group)[i].name);
    print_row(page, "User", text);
}

static bool are_alike(const DeviceNode *left, const DeviceNode *right) {
    return left->mode == right->mode && left->group.id == right->group.id &&
           left->usable == right->usable && left->for_profilers == right->for_profilers;
}

static void print_nodes(const System *system, const Page *page, Buffer *text) {
    const DeviceNode *nodes = BUFFER_ITEMS(&system->nodes, DeviceNode);
    size_t count = BUFFER_COUNT(&system->nodes, DeviceNode);
    const char *label = "Nodes";
    for (size_t i = 0; i < count; i++) {
        if (!text->size)
            text_format(text, "%s (group %s, %04o%s):", nodes[i].usable ? "usable" : "denied",
                        nodes[i].group.name, nodes[i].mode,
                        nodes[i].for_profilers ? ", only for NVIDIA's tools" : "");
        text_format(text, " %s", nodes[i].path);
        if (i + 1 == count || !are_alike(&nodes[i], &nodes[i + 1])) {
            print_row(page, label, text);
            label = "";
        }
    }
    if (!count) {
        text_add(text, "none of NVIDIA's is in /dev");
        print_row(page, label, text);
    }
}

static void print_gpus(const Checkup *checkup, const Page *page, Buffer *text) {
    const DriverFacts *driver = &checkup->driver;
    text_add(text, driver->version ? "CUDA " : "");
    add_cuda_version(text, driver->version);
    add_part(text, "", *driver->library ? driver->library : "no library");
    add_part(text, "kernel module ", checkup->system.module_version);
    print_row(page, "Driver", text);
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->gpus, Gpu); i++) {
        const Gpu *gpu = &BUFFER_ITEMS(&checkup->gpus, Gpu)[i];
        const SelfTestResult *test = &gpu->self_test;
        char label[32];
        snprintf(label, sizeof label, "GPU %zu", i);
        text_format(text, "%s, sm_%u", gpu->name, gpu->sm);
        add_part(text, "", gpu->family);
        text_format(text, ", %u SMs", gpu->sm_count);
        print_row(page, label, text);
        if (!gpu->rewritable)
            continue;
        text_format(text, "self-test %s%s", verdict_names[test->verdict],
                    test->verdict == SELF_TEST_NOT_NEEDED
                        ? ": warpmeter has been run on this architecture"
                    : test->remembered ? " earlier; --self-test repeats it"
                                       : "");
        print_row(page, "", text);
    }
    if (!checkup->gpus.size) {
        text_add(text, "none that CUDA can use");
        if (checkup->system.pci_gpus)
            text_format(text, "; the PCI bus has %u of NVIDIA's", checkup->system.pci_gpus);
        print_row(page, "GPU", text);
    }
}

void checkup_write_text(const Checkup *checkup, const Page *page) {
    Buffer text = {0};
    text_format(&text, "warpmeter " WARPMETER_VERSION " on %s", host_name());
    page_paragraph(page, TONE_HEADING, 0, text_string(&text));
    text.size = 0;
    print_system(&checkup->system, page, &text);
    print_gpus(checkup, page, &text);
    print_nodes(&checkup->system, page, &text);

    const Counters *counters = &checkup->counters;
    print_heading(page, "NVIDIA's hardware counters, which warpmeter does not need");
    text_format(&text, "%s: %s", counters->state, counters->reason.message);
    print_row(page, "Access", &text);
    for (size_t i = 0; i < counters->unlock_count; i++) {
        text_add(&text, counters->unlocks[i].message);
        print_row(page, i ? "Or" : "To unlock", &text);
    }

    print_heading(page, "What works here");
    for (size_t i = 0; i < COUNT_OF(checkup->modes); i++) {
        const ModeVerdict *mode = &checkup->modes[i];
        text_add(&text, mode->works ? "yes" : "no");
        add_part(&text, "", mode->note.message);
        print_row(page, mode->name, &text);
    }

    print_heading(page, checkup->problems.size ? "Problems" : "No problem was found.");
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->problems, Problem); i++) {
        const Problem *problem = &BUFFER_ITEMS(&checkup->problems, Problem)[i];
        page_paragraph(page, TONE_WARNING, 2, problem->text.message);
        page_item(page, TONE_PLAIN, "  Fix:", FIX_INDENT, problem->fix.message);
    }
    buffer_clear(&text);
}

static void begin_item(Buffer *json, size_t index) {
    text_add(json, index ? ",\n  {" : "\n  {");
}

static void add_system(const System *system, const Fields *fields) {
    Buffer *json = fields->text;
    text_add(json, ",\n\"system\": {");
    field_text(fields, "name", system->name);
    field_text(fields, "kernel", system->kernel);
    field_text(fields, "cpu", system->cpu);
    field_text(fields, "glibc", system->libc);
    field_text(fields, "container", system->container);
    field_serial(fields, "wsl", system->wsl);
    field_count(fields, "pci_gpus", system->pci_gpus);
    text_add(json, system->is_jetson ? "},\n\"jetson\": {" : "},\n\"jetson\": null");
    if (system->is_jetson) {
        field_text(fields, "model", system->model);
        field_text(fields, "jetpack", system->jetpack);
        field_text(fields, "l4t", system->l4t);
        text_add(json, "}");
    }
    text_add(json, ",\n\"user\": {");
    field_text(fields, "name", system->user);
    field_count(fields, "uid", system->uid);
    text_add(json, ", \"groups\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&system->groups, Group); i++) {
        text_add(json, i ? ", " : "");
        json_add_string(json, BUFFER_ITEMS(&system->groups, Group)[i].name);
    }
    text_add(json, "]},\n\"nodes\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&system->nodes, DeviceNode); i++) {
        const DeviceNode *node = &BUFFER_ITEMS(&system->nodes, DeviceNode)[i];
        char mode[16];
        snprintf(mode, sizeof mode, "%04o", node->mode);
        begin_item(json, i);
        field_string(fields, "path", node->path);
        field_string(fields, "group", node->group.name);
        field_string(fields, "mode", mode);
        field_flag(fields, "usable", node->usable);
        field_flag(fields, "for_profilers", node->for_profilers);
        text_add(json, "}");
    }
    text_add(json, "]");
}

static void add_gpus(const Checkup *checkup, const Fields *fields) {
    Buffer *json = fields->text, version = {0};
    const DriverFacts *driver = &checkup->driver;
    add_cuda_version(&version, driver->version);
    text_add(json, ",\n\"driver\": {");
    field_text(fields, "library", driver->library);
    field_text(fields, "cuda_version", text_string(&version));
    field_text(fields, "module_version", checkup->system.module_version);
    field_signed(fields, "init_result", *driver->library, driver->init_result);
    buffer_clear(&version);
    text_add(json, "},\n\"gpus\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->gpus, Gpu); i++) {
        const Gpu *gpu = &BUFFER_ITEMS(&checkup->gpus, Gpu)[i];
        begin_item(json, i);
        field_count(fields, "ordinal", i);
        field_string(fields, "name", gpu->name);
        field_count(fields, "sm", gpu->sm);
        field_text(fields, "family", gpu->family);
        field_count(fields, "sm_count", gpu->sm_count);
        text_add(json, gpu->rewritable ? ", \"self_test\": {" : ", \"self_test\": null");
        if (gpu->rewritable) {
            field_string(fields, "verdict", verdict_names[gpu->self_test.verdict]);
            field_text(fields, "reason", gpu->self_test.reason.message);
            field_flag(fields, "remembered", gpu->self_test.remembered);
            text_add(json, "}");
        }
        text_add(json, "}");
    }
    text_add(json, "]");
}

static void add_conclusions(const Checkup *checkup, const Fields *fields) {
    Buffer *json = fields->text;
    text_add(json, ",\n\"counters\": {");
    field_string(fields, "state", checkup->counters.state);
    field_string(fields, "reason", checkup->counters.reason.message);
    text_add(json, ", \"unlock\": [");
    for (size_t i = 0; i < checkup->counters.unlock_count; i++) {
        text_add(json, i ? ", " : "");
        json_add_string(json, checkup->counters.unlocks[i].message);
    }
    text_add(json, "]},\n\"modes\": {");
    for (size_t i = 0; i < COUNT_OF(checkup->modes); i++) {
        text_format(json, "%s\n  \"%s\": {", i ? "," : "", checkup->modes[i].name);
        field_flag(fields, "works", checkup->modes[i].works);
        field_text(fields, "note", checkup->modes[i].note.message);
        text_add(json, "}");
    }
    text_add(json, "},\n\"problems\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->problems, Problem); i++) {
        const Problem *problem = &BUFFER_ITEMS(&checkup->problems, Problem)[i];
        begin_item(json, i);
        field_string(fields, "id", problem->id);
        field_string(fields, "text", problem->text.message);
        field_string(fields, "fix", problem->fix.message);
        text_add(json, "}");
    }
    text_add(json, "]");
}

void checkup_write_json(const Checkup *checkup, FILE *out) {
    Buffer json = {0};
    Fields fields = {&json, FIELDS_JSON};
    text_add(&json, "{");
    field_count(&fields, "version", 1);
    field_string(&fields, "warpmeter_version", WARPMETER_VERSION);
    field_string(&fields, "host", host_name());
    add_system(&checkup->system, &fields);
    add_gpus(checkup, &fields);
    add_conclusions(checkup, &fields);
    text_add(&json, "}\n");
    text_flush(&json, out);
    buffer_clear(&json);
}
