/* warpmeter inspect */
#include <ctype.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "binary/fatbin.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "os/file.h"
#include "report/values.h"
#include "rewrite/inspect.h"
#include "wire/filter.h"

#define MAX_NAME_IN_FILE 120
#define NAME_INDENT 45

typedef struct {
    const char *path, *out_folder;
    Settings filter;
    unsigned sm; /* 0 for all */
    bool json;
    Page page;
    Buffer text, code;
    Buffer ptx_kernels; /* their JSON, which follows that of the others */
    Interner targets;   /* the sm of every entry in the file */
    size_t kernels, countable, ptx_count, unreadable;
    bool stopped; /* by a failure that is not the input's */
    ProbeChoice probes;
} Inspection;

/* The number makes it unique. Of the name, only what is safe in any shell and file system stays. */
static bool write_twin(Inspection *inspection, const InspectedKernel *kernel, char path[PATH_SIZE],
                       Status *status) {
    char name[MAX_NAME_IN_FILE + 1];
    snprintf(name, sizeof name, "%s", kernel->name);
    for (char *at = name; *at; at++)
        if (!isalnum((uint8_t)*at))
            *at = '_';
    if (!path_format(path, "%s/%04zu-%s.sm_%u.cubin", inspection->out_folder, inspection->kernels,
                     name, kernel->sm))
        return status_fail(status, "the path given to --out is too long");
    return file_write(path, kernel->twin, status);
}

static void add_json_names(Buffer *json, const char *mangled) {
    DemangledName name;
    json->failed |= !demangled_name_init(&name, mangled);
    text_add(json, "\n{\"name\": ");
    json_add_string(json, mangled);
    text_add(json, ", \"demangled\": ");
    json_add_optional_string(json, name.full);
    demangled_name_clear(&name);
}

/* Rows have fixed columns, so that they can be printed as a large library is read. */
static void print_row(Inspection *inspection, const char *figures, const char *mangled,
                      const char *reason) {
    const Page *page = &inspection->page;
    if (!inspection->kernels && !inspection->ptx_count)
        page_item(page, TONE_HEADING, "Target   Regs  Shared  Instructions  Counted",
                  NAME_INDENT + 1, "Kernel");
    Buffer *label = &inspection->text;
    label_kernel(label, mangled,
                 page->width > NAME_INDENT + 21 ? page->width - NAME_INDENT - 1 : 20);
    page_item(page, TONE_PLAIN, figures, NAME_INDENT + 1, text_string(label));
    label->size = 0;
    if (reason)
        page_paragraph(page, TONE_WARNING, 9, reason);
}

static bool on_kernel(const InspectedKernel *kernel, void *context, Status *status) {
    Inspection *inspection = context;
    if (!filter_selects_kernel(&inspection->filter, kernel->name))
        return true;
    char twin[PATH_SIZE] = "";
    if (inspection->out_folder && !kernel->skipped &&
        !write_twin(inspection, kernel, twin, status)) {
        inspection->stopped = true;
        return false;
    }
    if (inspection->json) {
        Buffer *json = &inspection->text;
        text_add(json, inspection->kernels ? "," : "");
        add_json_names(json, kernel->name);
        text_format(json,
                    ", \"sm\": %u, \"registers\": %u, \"static_shared_bytes\": %u, "
                    "\"instructions\": %u, \"skipped\": ",
                    kernel->sm, kernel->registers, kernel->static_shared_bytes,
                    kernel->instructions);
        json_add_optional_string(json, kernel->skipped);
        text_add(json, ", \"twin\": ");
        json_add_optional_string(json, twin);
        text_add(json, "}");
        text_flush(json, stdout);
    } else {
        char figures[96];
        snprintf(figures, sizeof figures, "sm_%-4u %5u %7u %13u  %s", kernel->sm, kernel->registers,
                 kernel->static_shared_bytes, kernel->instructions, kernel->skipped ? "no" : "yes");
        print_row(inspection, figures, kernel->name, kernel->skipped);
    }
    inspection->kernels++;
    inspection->countable += !kernel->skipped;
    return true;
}

static void on_ptx_kernel(Inspection *inspection, const char *name, unsigned sm) {
    if (!filter_selects_kernel(&inspection->filter, name))
        return;
    if (inspection->json) {
        text_add(&inspection->ptx_kernels, inspection->ptx_count ? "," : "");
        add_json_names(&inspection->ptx_kernels, name);
        text_format(&inspection->ptx_kernels, ", \"sm\": %u}", sm);
    } else {
        char figures[96];
        snprintf(figures, sizeof figures, "PTX %-3u %5s %7s %13s  %s", sm, "-", "-", "-", "at run");
        print_row(inspection, figures, name, NULL);
    }
    inspection->ptx_count++;
}

/* Finds each `.entry NAME` outside comments and strings. */
static void list_ptx_kernels(Inspection *inspection, char *text, unsigned sm) {
    static const char keyword[] = ".entry", spaces[] = " \t\r\n";
    for (char *at = text; at && (at = strpbrk(at, "./\""));) {
        if (at[0] == '"') {
            at += 1 + strcspn(at + 1, "\"\n");
            at += *at != 0;
        } else if (at[0] == '/' && (at[1] == '/' || at[1] == '*')) {
            at = strstr(at + 2, at[1] == '/' ? "\n" : "*/");
            at = at ? at + 1 + (*at == '*') : NULL;
        } else if (strncmp(at, keyword, strlen(keyword)) == 0 &&
                   isspace((uint8_t)at[strlen(keyword)])) {
            char *name = at + strlen(keyword) + strspn(at + strlen(keyword), spaces);
            at = name + strcspn(name, " \t\r\n({");
            char after = *at;
            *at = 0;
            on_ptx_kernel(inspection, name, sm);
            *at = after;
        } else {
            at++;
        }
    }
}

/* Rewriting is the slow part, and a plain identifier is spelled out in any symbol that it names. */
static bool may_hold_selected_kernel(const Inspection *inspection) {
    const Settings *filter = &inspection->filter;
    for (uint32_t i = 0; i < filter->kernel_count; i++) {
        const char *pattern = filter->kernels[i];
        if (strpbrk(pattern, ":<( ") ||
            memmem(inspection->code.data, inspection->code.size, pattern, strlen(pattern)))
            return true;
    }
    return !filter->kernel_count;
}

static void note_unreadable(Inspection *inspection, const Status *status) {
    fflush(stdout);
    if (!inspection->stopped && !inspection->unreadable++)
        output_message("'%s': %s", inspection->path, status->message);
}

static void inspect_entry(Inspection *inspection, const CodeEntry *entry, Status *status) {
    if (!code_entry_unpack(entry, &inspection->code, status)) {
        note_unreadable(inspection, status);
        return;
    }
    if (!inspection->code.size || !may_hold_selected_kernel(inspection))
        return;
    if (entry->kind == CODE_PTX)
        list_ptx_kernels(inspection, (char *)inspection->code.data, entry->sm);
    else if (!inspect_cubin(buffer_span(&inspection->code), inspection->probes, on_kernel,
                            inspection, status))
        note_unreadable(inspection, status);
}

static void inspect_image(Inspection *inspection, Span image, Status *status) {
    Buffer list = {0};
    if (!image_list_entries(image, &list, status))
        note_unreadable(inspection, status);
    for (size_t i = 0; i < BUFFER_COUNT(&list, CodeEntry); i++) {
        uint32_t number;
        bool added;
        interner_add(&inspection->targets, KEY_OF(BUFFER_ITEMS(&list, CodeEntry)[i].sm), &number,
                     &added);
    }
    if (inspection->sm)
        code_entries_rank(&list, inspection->sm, false);
    const CodeEntry *entries = BUFFER_ITEMS(&list, CodeEntry), *ptx = NULL;
    bool has_cubin = false;
    for (size_t i = 0; i < BUFFER_COUNT(&list, CodeEntry) && !inspection->stopped; i++) {
        if (entries[i].kind == CODE_PTX && !ptx)
            ptx = &entries[i];
        if (entries[i].kind != CODE_CUBIN || (inspection->sm && entries[i].sm != entries[0].sm))
            continue;
        has_cubin = true;
        inspect_entry(inspection, &entries[i], status);
    }
    if (ptx && !has_cubin)
        inspect_entry(inspection, ptx, status);
    buffer_clear(&list);
}

static void explain_nothing_found(Inspection *inspection) {
    Buffer *targets = &inspection->text;
    for (uint32_t i = 0; i < interner_count(&inspection->targets); i++) {
        unsigned sm = 0;
        span_read(interner_key(&inspection->targets, i), 0, &sm, sizeof sm);
        text_format(targets, "%ssm_%u", i ? ", " : "", sm);
    }
    if (!targets->size)
        output_message("'%s' holds no GPU code; its kernels may be in a library that it loads, so "
                       "inspect that",
                       inspection->path);
    else if (inspection->filter.kernel_count)
        output_message("-k matched no kernel in '%s'%s; give a whole name, or regex:PART",
                       inspection->path, inspection->sm ? " for that --sm" : "");
    else
        output_message("'%s' holds no kernel%s; it has code for %s", inspection->path,
                       inspection->sm ? " for that --sm" : "", text_string(targets));
}

static void print_summary(Inspection *inspection) {
    Buffer *text = &inspection->text;
    if (inspection->kernels)
        text_format(text, "%zu of %zu %s can be counted. ", inspection->countable,
                    inspection->kernels, plural(inspection->kernels, "kernel", "kernels"));
    if (inspection->countable && inspection->out_folder)
        text_format(text, "The twins are in %s. ", inspection->out_folder);
    if (inspection->ptx_count)
        text_format(text,
                    "%zu %s only PTX: the driver compiles that at run time, and warpmeter counts "
                    "the result.",
                    inspection->ptx_count,
                    plural(inspection->ptx_count, "kernel has", "kernels have"));
    if (text->size) {
        putchar('\n');
        page_paragraph(&inspection->page, TONE_PLAIN, 0, text_string(text));
    }
    text->size = 0;
}

static bool inspect_images(Inspection *inspection, const Buffer *images, Status *status) {
    if (inspection->out_folder && !folder_create(inspection->out_folder, status))
        return false;
    fputs(inspection->json ? "{\"kernels\": [" : "", stdout);
    for (size_t i = 0; i < BUFFER_COUNT(images, Span) && !inspection->stopped; i++)
        inspect_image(inspection, BUFFER_ITEMS(images, Span)[i], status);
    if (inspection->stopped)
        return false;
    if (inspection->text.failed || inspection->ptx_kernels.failed)
        return status_no_memory(status);
    if (inspection->json)
        printf("\n],\n\"ptx_kernels\": [%s\n]}\n", text_string(&inspection->ptx_kernels));
    else
        print_summary(inspection);
    fflush(stdout);
    if (inspection->unreadable)
        return status_fail(status, "%zu %s of its GPU code could not be read; is the file whole?",
                           inspection->unreadable,
                           plural(inspection->unreadable, "piece", "pieces"));
    if (!inspection->kernels && !inspection->ptx_count)
        explain_nothing_found(inspection);
    return true;
}

/* Takes 90, sm_90, sm_90a and 9.0. */
static bool parse_sm(const char *value, unsigned *sm, Status *status) {
    if (!value)
        return true;
    const char *digits = value + (strncmp(value, "sm_", 3) == 0 ? 3 : 0);
    char *end = NULL;
    unsigned long number = isdigit((uint8_t)*digits) ? strtoul(digits, &end, 10) : 0;
    if (end && number < 100 && end[0] == '.' && isdigit((uint8_t)end[1])) {
        number = number * 10 + (unsigned)(end[1] - '0');
        end += 2;
    }
    *sm = (unsigned)number;
    return (end && number >= 10 && number < 1000 && !end[*end == 'a' || *end == 'f']) ||
           status_fail(status, "--sm takes an architecture such as 90, not '%s'", value);
}

static bool plan(Inspection *inspection, const Arguments *arguments, Status *status) {
    int format = 0, probes = 0;
    uint64_t width;
    if (!arguments_choice(arguments, OPTION_FORMAT, &format, status) ||
        !arguments_choice(arguments, OPTION_REWRITE, &probes, status) ||
        !arguments_filters(arguments, &inspection->filter, status) ||
        !output_parse_width(arguments, &width, status) ||
        !parse_sm(arguments_value(arguments, OPTION_SM), &inspection->sm, status))
        return false;
    inspection->probes = (ProbeChoice)probes;
    inspection->json = format != 0;
    inspection->page = output_page(stdout, width);
    inspection->out_folder = arguments_value(arguments, OPTION_OUT);
    inspection->path = arguments_operands(arguments)[0];
    if (!inspection->out_folder != !arguments_value(arguments, OPTION_REWRITE))
        return status_fail(status, "--rewrite and --out go together: --rewrite count --out DIR");
    return arguments_operand_count(arguments) == 1 ||
           status_fail(status, "give one file to inspect: a program, library, object file, "
                               "fatbin, cubin or PTX");
}

static int run_inspect(const Arguments *arguments, Status *status) {
    Inspection inspection = {0};
    Span file = {0};
    Buffer images = {0};
    bool done = plan(&inspection, arguments, status) && file_map(inspection.path, &file, status) &&
                (image_list_in_file(file, &images, status) ||
                 status_fail(status, "cannot inspect '%.200s': %.250s", inspection.path,
                             status->message)) &&
                inspect_images(&inspection, &images, status);
    buffer_clear(&images);
    buffer_clear(&inspection.text);
    buffer_clear(&inspection.code);
    buffer_clear(&inspection.ptx_kernels);
    interner_clear(&inspection.targets);
    file_unmap(file);
    return done ? 0 : EXIT_BAD_INPUT;
}

const Command inspect_command = {
    .name = "inspect",
    .summary = "List a binary's kernels, and whether each can be counted",
    .usage = "[OPTIONS] BINARY",
    .description = "Lists the kernels in a program, library, object file, fatbin, cubin or PTX "
                   "file, and tries to add the probes to each. It needs no GPU and runs nothing.",
    .options =
        (const Option[]){
            {OPTION_SM, 0, "sm", "N", "Only the code that a GPU of this architecture would run"},
            KERNEL_OPTION("List"),
            {OPTION_FORMAT, 0, "format", "table|json", "The format (default: table)"},
            {OPTION_REWRITE, 0, "rewrite", "count|memory|trace",
             "Write each kernel's twin, the copy with probes, as a .cubin file"},
            {OPTION_OUT, 0, "out", "DIR", "The folder for the twins"},
            WIDTH_OPTION,
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter inspect ./app", "Every kernel, for every architecture"},
            {"warpmeter inspect libfoo.so --sm 90 --format json", "What an H100 would run"},
            {"warpmeter inspect ./app -k saxpy --rewrite count --out twins",
             "Save a kernel with its probes, to read with nvdisasm"},
            {0},
        },
    .run = run_inspect,
};
