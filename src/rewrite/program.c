#include "rewrite/program.h"

#include "binary/attributes.h"
#include "rewrite/workarounds.h"

#include <stdlib.h>

#define MAX_SITES (4U << 20)
#define DEVICE_RUNTIME_PREFIX "__cuda_syscall_cnp"

/* The driver's functions that return, and that serve a twin as they do its kernel. */
static const char *const system_functions[] = {"vprintf", "malloc", "free",
                                               "cudaGraphSetConditional"};

typedef struct {
    Program *program;
    const Relocation *relocations;
    size_t relocation_count;
    Buffer functions, sites, jumps;
    Status *status;
} Loader;

const Function *program_function_in(const Program *program, uint32_t section) {
    for (uint32_t i = 0; i < program->function_count; i++)
        if (program->functions[i].section == section)
            return &program->functions[i];
    return NULL;
}

uint32_t function_site_at(const Function *function, uint64_t offset) {
    uint64_t index = offset / WORD_BYTES - function->skipped;
    if (offset % WORD_BYTES || index >= function->end - function->first)
        return NO_SITE;
    return function->first + (uint32_t)index;
}

static bool refuse_for_size(const Loader *loader) {
    return status_fail(loader->status, "it has more than %u instructions", MAX_SITES);
}

static bool add_function(Loader *loader, uint32_t section, bool pointed_to) {
    Program *program = loader->program;
    const Function *known = program_function_in(program, section);
    if (known) {
        program->functions[known - program->functions].pointed_to |= pointed_to;
        return true;
    }
    Span code = cubin_section_bytes(program->cubin, section);
    if (!code.size || code.size % WORD_BYTES)
        return status_fail(loader->status, "its code is not a whole number of instructions");
    if (code.size / WORD_BYTES > MAX_SITES - program->site_count)
        return refuse_for_size(loader);
    uint32_t first = program->site_count, skipped = 0;
    if (!first)
        program->preamble = workarounds_find_preamble(program->arch, code, &skipped);
    uint32_t count = (uint32_t)(code.size / WORD_BYTES) - skipped;
    BUFFER_PUSH(&loader->functions, Function, section, cubin_code_symbol(program->cubin, section),
                first, first + count, skipped, pointed_to);
    Site *sites = buffer_extend(&loader->sites, count * sizeof *sites);
    program->functions = BUFFER_ITEMS(&loader->functions, Function);
    program->sites = BUFFER_ITEMS(&loader->sites, Site);
    if (!sites || loader->functions.failed)
        return status_no_memory(loader->status);
    for (uint32_t i = 0; i < count; i++) {
        Word word = {0};
        span_read(code, (size_t)(skipped + i) * WORD_BYTES, &word, sizeof word);
        if (!sass_decode(program->arch, word, &sites[i].instruction))
            return status_fail(loader->status,
                               "it has an instruction that is not known (opcode 0x%03x at 0x%x)",
                               (unsigned)word_get(word, FIELD(0, 12)), (skipped + i) * WORD_BYTES);
        sites[i].function = program->function_count;
        sites[i].target = NO_SITE;
    }
    sites[0].marks = SITE_ENTRY;
    program->function_count++;
    program->site_count += count;
    return true;
}

static bool add_jump(Loader *loader, uint32_t from, uint32_t to) {
    if (from == NO_SITE || to == NO_SITE)
        return status_fail(loader->status, "it jumps to an address outside its code");
    BUFFER_PUSH(&loader->jumps, Jump, from, to);
    return true;
}

static bool add_entry(Loader *loader, uint32_t from, uint32_t to) {
    if (!add_jump(loader, from, to))
        return false;
    loader->program->sites[to].marks |= SITE_ENTRY;
    return true;
}

static bool read_jump_tables(Loader *loader, const Function *function, const Attribute *tables) {
    for (size_t at = 0; at + 3 <= attribute_word_count(tables);) {
        uint32_t from = function_site_at(function, attribute_word(tables, at));
        size_t end = at + 3 + attribute_word(tables, at + 2);
        if (end > attribute_word_count(tables))
            return status_fail(loader->status, "its list of jump targets is cut short");
        for (at += 3; at < end; at++)
            if (attribute_word(tables, at) &&
                !add_entry(loader, from, function_site_at(function, attribute_word(tables, at))))
                return false;
    }
    return true;
}

static bool has_jump_from(const Loader *loader, uint32_t site) {
    for (size_t i = 0; i < BUFFER_COUNT(&loader->jumps, Jump); i++)
        if (BUFFER_ITEMS(&loader->jumps, Jump)[i].from == site)
            return true;
    return false;
}

/* CUDA 10 lists no targets, and 11.8 lists zeros for sm_90. The tables themselves are among the
 * function's constants, so every word there that could be an offset is taken for one. */
static bool find_unlisted_targets(Loader *loader, const Function *function, uint32_t site) {
    const Cubin *cubin = loader->program->cubin;
    uint32_t tables = cubin_find_section(cubin, function->section, ".nv.constant2"), offset;
    if (!tables || has_jump_from(loader, site))
        return true;
    for (size_t i = 0; i < loader->relocation_count; i++)
        if (loader->relocations[i].section == tables)
            return true;
    Span bytes = cubin_section_bytes(cubin, tables);
    for (size_t at = 0; span_read(bytes, at, &offset, sizeof offset); at += sizeof offset)
        if (offset && function_site_at(function, offset) != NO_SITE &&
            !add_entry(loader, site, function_site_at(function, offset)))
            return false;
    return true;
}

static bool note_system_function(Loader *loader, uint32_t symbol) {
    const Cubin *cubin = loader->program->cubin;
    if (symbol >= cubin->symbol_count)
        return status_fail(loader->status, "its cubin's attributes are damaged");
    const char *name = cubin_symbol_name(cubin, symbol);
    /* The linker lists a kernel that the device launches under some unrelated function too. */
    if (cubin_is_kernel(cubin, symbol) || !strcmp(name, "__assertfail"))
        return true;
    if (!strncmp(name, DEVICE_RUNTIME_PREFIX, strlen(DEVICE_RUNTIME_PREFIX)))
        return status_fail(loader->status,
                           "it launches kernels itself, or uses the device runtime that does");
    loader->program->runs_foreign_code = true;
    for (size_t i = 0; i < COUNT_OF(system_functions); i++)
        if (!strcmp(name, system_functions[i]))
            return true;
    return status_fail(loader->status, "it calls the driver's %s, which is not supported", name);
}

static bool read_attributes(Loader *loader, const Function *function) {
    Program *program = loader->program;
    Attribute attribute;
    Span rest = attributes_of(program->cubin, function->section);
    while (attribute_next(&rest, &attribute)) {
        if (attribute.id == ATTRIBUTE_JUMP_TARGETS &&
            !read_jump_tables(loader, function, &attribute))
            return false;
        for (size_t i = 0; i < attribute_word_count(&attribute); i++) {
            uint32_t word = attribute_word(&attribute, i);
            if (attribute.id == ATTRIBUTE_EXTERNS && !note_system_function(loader, word))
                return false;
            if (attribute.id == ATTRIBUTE_SYSCALL_OFFSETS &&
                function_site_at(function, word) != NO_SITE)
                program->sites[function_site_at(function, word)].marks |= SITE_SYSTEM_CALL;
        }
    }
    return true;
}

/* Adds the functions that this one calls by name. */
static bool read_relocations(Loader *loader, const Function *function) {
    Program *program = loader->program;
    const Cubin *cubin = program->cubin;
    for (size_t i = 0; i < loader->relocation_count; i++) {
        const Relocation *relocation = &loader->relocations[i];
        if (relocation->section != function->section)
            continue;
        uint32_t site = function_site_at(function, relocation->offset);
        const Elf64_Sym *symbol = &cubin->symbols[relocation->symbol];
        if (site == NO_SITE)
            return status_fail(loader->status, "a relocation lies outside its code");
        if (!relocation_is_call(relocation))
            continue;
        if (!cubin_is_function(cubin, relocation->symbol)) {
            program->sites[site].marks |= SITE_SYSTEM_CALL;
            if (!note_system_function(loader, relocation->symbol))
                return false;
        } else if (!add_function(loader, symbol->st_shndx, false) ||
                   !add_entry(loader, site,
                              function_site_at(program_function_in(program, symbol->st_shndx),
                                               symbol->st_value + (uint64_t)relocation->addend))) {
            return false;
        }
    }
    return true;
}

/* In a whole-program build, a function pointer indexes a table of offsets in the section. */
static bool add_local_pointer_call(Loader *loader, const Function *function, uint32_t site) {
    const Cubin *cubin = loader->program->cubin;
    size_t before = loader->jumps.size;
    for (uint32_t i = 1; i < cubin->symbol_count; i++)
        if (cubin->symbols[i].st_shndx == function->section && cubin_is_function(cubin, i) &&
            !cubin_is_kernel(cubin, i) &&
            !add_entry(loader, site, function_site_at(function, cubin->symbols[i].st_value)))
            return false;
    return loader->jumps.size > before ||
           status_fail(loader->status, "it calls through a pointer to code that has no symbol");
}

/* The section of the function whose address this takes, or 0. */
static uint32_t pointed_to_by(const Cubin *cubin, const Relocation *relocation) {
    const Elf64_Sym *symbol = &cubin->symbols[relocation->symbol];
    bool points = relocation_takes_function_address(cubin, relocation) &&
                  relocation->type != R_CUDA_ABS32_HI_32 && symbol->st_value == 0 &&
                  !cubin_is_kernel(cubin, relocation->symbol);
    return points ? symbol->st_shndx : 0;
}

/* NCCL's kernels reach too much code this way, and decoding up to the limit takes seconds. */
static bool check_size_of_pointed_to(const Loader *loader) {
    const Cubin *cubin = loader->program->cubin;
    bool *seen = calloc(cubin->section_count, sizeof *seen);
    if (!seen)
        return status_no_memory(loader->status);
    uint64_t words = 0;
    for (size_t i = 0; i < loader->relocation_count; i++) {
        uint32_t section = pointed_to_by(cubin, &loader->relocations[i]);
        if (section && !seen[section])
            words += cubin_section_bytes(cubin, section).size / WORD_BYTES;
        seen[section] = true;
    }
    free(seen);
    return words <= MAX_SITES || refuse_for_size(loader);
}

static bool add_absolute_pointer_call(Loader *loader, uint32_t site) {
    Program *program = loader->program;
    if (!check_size_of_pointed_to(loader))
        return false;
    program->sites[site].marks |= SITE_POINTER_CALL;
    program->runs_foreign_code = true;
    for (size_t i = 0; i < loader->relocation_count; i++) {
        uint32_t section = pointed_to_by(program->cubin, &loader->relocations[i]);
        if (section && (!add_function(loader, section, true) ||
                        !add_entry(loader, site, program_function_in(program, section)->first)))
            return false;
    }
    return true;
}

static bool resolve_target(Loader *loader, const Function *function, uint32_t index) {
    Program *program = loader->program;
    Site *site = &program->sites[index];
    const Instruction *instruction = &site->instruction;
    Flow flow = instruction->opcode->flow;
    bool indirect_call = instruction_is_indirect_call(instruction);
    if (flow == FLOW_CALL && index + 1 < function->end)
        site[1].marks |= SITE_RETURN_POINT | SITE_ENTRY;
    int64_t distance;
    if (!sass_distance(program->arch, instruction->opcode, instruction->word, &distance))
        return !indirect_call || site->marks & SITE_SYSTEM_CALL ||
               add_absolute_pointer_call(loader, index);
    uint64_t offset = program_offset_of(program, index) + WORD_BYTES + (uint64_t)distance;
    if (flow == FLOW_JUMP_TABLE || flow == FLOW_RETURN || indirect_call) {
        site->marks |= SITE_ANCHORED;
        if (offset != 0)
            return status_fail(loader->status, "it has an indirect jump of an unknown kind");
        if (flow == FLOW_JUMP_TABLE)
            return find_unlisted_targets(loader, function, index);
        return !indirect_call || add_local_pointer_call(loader, function, index);
    }
    site->target = function_site_at(function, offset);
    if (site->target == NO_SITE)
        return status_fail(loader->status, "it jumps to an address outside its code");
    return flow != FLOW_CALL || add_jump(loader, index, site->target);
}

static void mark_collectives(Program *program) {
    bool inside = false;
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        if (inside)
            program->sites[i].marks |= SITE_IN_COLLECTIVE;
        inside = instruction_starts_collective(instruction) ||
                 (inside && instruction->opcode->effect != DOES_END_COLLECTIVE);
    }
}

static int compare_jumps(const void *left, const void *right) {
    const Jump *a = left, *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

static bool load_functions(Loader *loader, uint32_t kernel_symbol) {
    Program *program = loader->program;
    const Elf64_Sym *kernel = &program->cubin->symbols[kernel_symbol];
    if (kernel->st_value != 0)
        return status_fail(loader->status, "it does not start its section");
    if (!add_function(loader, kernel->st_shndx, false))
        return false;
    for (uint32_t i = 0; i < program->function_count; i++) {
        Function function = program->functions[i]; /* the list grows meanwhile */
        if (!read_attributes(loader, &function) || !read_relocations(loader, &function))
            return false;
        for (uint32_t site = function.first; site < function.end; site++)
            if (!resolve_target(loader, &function, site))
                return false;
    }
    return !loader->jumps.failed || status_no_memory(loader->status);
}

bool program_load(const Cubin *cubin, const Buffer *relocations, uint32_t kernel_symbol,
                  Program *program, Status *status) {
    *program = (Program){.cubin = cubin,
                         .arch = arch_find(cubin->sm),
                         .registers = attributes_register_count(cubin, kernel_symbol)};
    if (!program->arch || !program->arch->rewritable)
        return status_fail(status, "code for sm_%u cannot be rewritten by this version", cubin->sm);
    if (!program->registers)
        return status_fail(status, "its cubin does not give its register count");
    Loader loader = {.program = program,
                     .relocations = BUFFER_ITEMS(relocations, Relocation),
                     .relocation_count = BUFFER_COUNT(relocations, Relocation),
                     .status = status};
    bool loaded = load_functions(&loader, kernel_symbol);
    program->jumps = BUFFER_ITEMS(&loader.jumps, Jump);
    program->jump_count = (uint32_t)BUFFER_COUNT(&loader.jumps, Jump);
    if (loaded && program->jump_count)
        qsort(program->jumps, program->jump_count, sizeof(Jump), compare_jumps);
    if (loaded)
        mark_collectives(program);
    return loaded && workarounds_mark(program, status);
}

void program_clear(Program *program) {
    free(program->functions);
    free(program->sites);
    free(program->jumps);
    *program = (Program){0};
}
