#include "rewrite/sharing.h"

#include "base/intern.h"

enum {
    USER_BANK = 3,
    BANK_BYTES = 65536
};

typedef struct {
    CubinEdit *edit;
    const Program *program;
    const Original *original;
    bool needs_own_variables;
    Status *status;
    Interner ambiguous_names;
} Binder;

static bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

static bool holds_variables(const Cubin *cubin, uint32_t section) {
    return starts_with(cubin_section_name(cubin, section), ".nv.global");
}

static bool holds_constants(const Cubin *cubin, uint32_t section) {
    return !strcmp(cubin_section_name(cubin, section), ".nv.constant3");
}

/* String literals and the like: never written, so a copy serves as well. */
static bool is_compiler_data(const char *name) {
    return name[0] == '$' || starts_with(name, "__unnamed_") || starts_with(name, "__cudart_") ||
           starts_with(name, "__const_$") || starts_with(name, "_$_");
}

/* The names that several variables have. A library's cubin can hold thousands of variables. */
static bool list_ambiguous_names(const Cubin *cubin, Interner *ambiguous) {
    Interner seen = {0};
    bool listed = true;
    for (uint32_t i = 1; listed && i < cubin->symbol_count; i++) {
        if (ELF64_ST_TYPE(cubin->symbols[i].st_info) != STT_OBJECT)
            continue;
        Span name = key_of_string(cubin_symbol_name(cubin, i));
        uint32_t number = 0;
        bool added = false;
        listed = interner_add(&seen, name, &number, &added) &&
                 (added || interner_add(ambiguous, name, &number, &added));
    }
    interner_clear(&seen);
    return listed;
}

static bool is_among(const Interner *names, const char *name) {
    uint32_t number;
    return interner_find(names, key_of_string(name), &number);
}

bool original_function_address(const Original *original, const char *name, uint64_t *address,
                               Status *status) {
    return original->find_function(original->context, name, address) ||
           status_fail(status, "it uses a pointer to %s, whose address cannot be learnt", name);
}

static bool write_address(Binder *binder, const Relocation *relocation, uint64_t address) {
    Buffer *bytes = cubin_edit_change(binder->edit, relocation->section);
    bool whole = relocation->type == R_CUDA_64 || relocation->type == R_CUDA_G64;
    uint64_t at = relocation->offset + (whole ? 0 : 4), in_place = 0;
    size_t size = whole ? 8 : 4;
    if (!whole && relocation->type != R_CUDA_ABS32_LO_32 && relocation->type != R_CUDA_ABS32_HI_32)
        return status_fail(binder->status, "it has a relocation that is not known (type %u)",
                           relocation->type);
    if (at < relocation->offset || !span_read(buffer_span(bytes), at, &in_place, size))
        return status_fail(binder->status, "a relocation lies outside its section");
    bool has_addend = binder->edit->source->sections[relocation->table].sh_type == SHT_RELA;
    if (!has_addend && !whole && in_place)
        return status_fail(binder->status, "it has a relocation with an addend in its code");
    address += has_addend ? (uint64_t)relocation->addend : in_place;
    if (relocation->type == R_CUDA_ABS32_HI_32)
        address >>= 32;
    memcpy(bytes->data + at, &address, size);
    return true;
}

static bool is_return_address(const Binder *binder, const Relocation *relocation) {
    const Elf64_Sym *symbol = &binder->edit->source->symbols[relocation->symbol];
    const Function *function = program_function_in(binder->program, symbol->st_shndx);
    uint32_t site =
        function ? function_site_at(function, symbol->st_value + (uint64_t)relocation->addend)
                 : NO_SITE;
    return site != NO_SITE && symbol->st_value == 0 &&
           binder->program->sites[site].marks & SITE_RETURN_POINT;
}

/* Sets `bound` unless the relocation is left for the driver. */
static bool bind_one(Binder *binder, const Relocation *relocation, bool *bound) {
    const Cubin *cubin = binder->edit->source;
    const Original *original = binder->original;
    const char *name = cubin_symbol_name(cubin, relocation->symbol);
    uint32_t home = cubin->symbols[relocation->symbol].st_shndx;
    uint64_t address = 0;
    if (home == SHN_UNDEF || relocation_is_call(relocation))
        return true;
    if (relocation_takes_function_address(cubin, relocation)) {
        if (cubin_is_kernel(cubin, relocation->symbol))
            return status_fail(binder->status, "it takes the address of a kernel");
        *bound = original_function_address(original, name, &address, binder->status);
        return *bound && write_address(binder, relocation, address);
    }
    if (cubin_is_code(cubin, home))
        return is_return_address(binder, relocation) ||
               status_fail(binder->status, "it takes an address inside its code");
    *bound = (holds_variables(cubin, home) || holds_constants(cubin, home)) &&
             !is_among(&binder->ambiguous_names, name) &&
             original->find_variable(original->context, name, &address);
    if (*bound)
        return write_address(binder, relocation, address);
    binder->needs_own_variables = true;
    return is_compiler_data(name) ||
           status_fail(binder->status, "its variable %s cannot be shared with a twin", name);
}

/* Whether one of the twin's own variables that it may read, which is only compiler data, is here.
 */
static bool is_in_compiler_data(const Cubin *cubin, const Relocation *relocation) {
    for (uint32_t i = 1; i < cubin->symbol_count; i++)
        if (cubin->symbols[i].st_shndx == relocation->section &&
            relocation->offset - cubin->symbols[i].st_value < cubin->symbols[i].st_size &&
            is_compiler_data(cubin_symbol_name(cubin, i)))
            return true;
    return false;
}

static bool bind_all(Binder *binder) {
    CubinEdit *edit = binder->edit;
    Relocation *relocations = BUFFER_ITEMS(&edit->relocations, Relocation);
    size_t left = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&edit->relocations, Relocation); i++) {
        const Relocation *relocation = &relocations[i];
        if (!cubin_edit_section(edit, relocation->section)->kept ||
            (holds_variables(edit->source, relocation->section) &&
             !is_in_compiler_data(edit->source, relocation)))
            continue;
        bool bound = false;
        if (!bind_one(binder, relocation, &bound))
            return false;
        if (!bound)
            relocations[left++] = *relocation;
    }
    edit->relocations.size = left * sizeof *relocations;
    for (uint32_t i = 1; !binder->needs_own_variables && i < edit->source->section_count; i++)
        if (holds_variables(edit->source, i))
            cubin_edit_section(edit, i)->kept = false;
    return true;
}

bool sharing_bind(CubinEdit *edit, const Program *program, const Original *original,
                  Status *status) {
    Binder binder = {.edit = edit, .program = program, .original = original, .status = status};
    bool bound =
        (list_ambiguous_names(edit->source, &binder.ambiguous_names) || status_no_memory(status)) &&
        bind_all(&binder);
    interner_clear(&binder.ambiguous_names);
    return bound;
}

static bool is_constant_variable(const Cubin *cubin, uint32_t index) {
    const Elf64_Sym *symbol = &cubin->symbols[index];
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size &&
           holds_constants(cubin, symbol->st_shndx) &&
           !is_compiler_data(cubin_symbol_name(cubin, index));
}

/* Which half of the address of bank 3 the instruction starts to read, in bytes; or -1. */
static int constants_address_part(const Program *program, const Instruction *instruction) {
    uint64_t part = word_get(instruction->word, instruction_constant_offset(instruction)) -
                    program->arch->constants_address_offset;
    return instruction_reads_fixed_constant(instruction) &&
                   !word_get(instruction->word, FIELD_CONSTANT_BANK) && part < sizeof(uint64_t)
               ? (int)part
               : -1;
}

/* Puts the address of the original's bank after the twin's own constants, and gives its offset. */
static bool append_bank_address(CubinEdit *edit, const Original *original, uint32_t variable,
                                uint64_t *offset, Status *status) {
    const Elf64_Sym *symbol = &edit->source->symbols[variable];
    const char *name = cubin_symbol_name(edit->source, variable);
    Buffer *bank = cubin_edit_change(edit, symbol->st_shndx);
    uint64_t address;
    buffer_align(bank, sizeof address);
    *offset = bank->size;
    if (*offset + sizeof address > BANK_BYTES)
        return status_fail(
            status, "it takes the address of a __constant__ variable, and they fill their bank");
    Interner ambiguous = {0};
    bool is_unique = list_ambiguous_names(edit->source, &ambiguous) && !is_among(&ambiguous, name);
    interner_clear(&ambiguous);
    if (!is_unique || !original->find_variable(original->context, name, &address))
        return status_fail(status, "its constant %s cannot be shared with a twin", name);
    BUFFER_PUSH(bank, uint64_t, address - symbol->st_value);
    return true;
}

bool sharing_redirect_constants(CubinEdit *edit, Program *program, const Original *original,
                                Status *status) {
    const Cubin *cubin = edit->source;
    uint32_t variable = 1;
    while (variable < cubin->symbol_count && !is_constant_variable(cubin, variable))
        variable++;
    uint64_t offset = 0;
    for (uint32_t i = 0; variable < cubin->symbol_count && i < program->site_count; i++) {
        Instruction *instruction = &program->sites[i].instruction;
        int part = constants_address_part(program, instruction);
        if (part < 0)
            continue;
        if (instruction->opcode->effect == DOES_LOAD_CONSTANT &&
            registers_count(&instruction->writes) > 2)
            return status_fail(status,
                               "it loads the address of its constants together with other data");
        if (!offset && !append_bank_address(edit, original, variable, &offset, status))
            return false;
        instruction->word =
            word_with(word_with(instruction->word, FIELD_CONSTANT_BANK, USER_BANK),
                      instruction_constant_offset(instruction), offset + (unsigned)part);
    }
    return true;
}

void sharing_list_constants(const Program *program, Buffer *names) {
    bool reads = false;
    for (uint32_t i = 0; i < program->site_count; i++)
        reads |= instruction_may_read_bank(&program->sites[i].instruction) &&
                 word_get(program->sites[i].instruction.word, FIELD_CONSTANT_BANK) == USER_BANK;
    for (uint32_t i = 1; reads && i < program->cubin->symbol_count; i++)
        if (is_constant_variable(program->cubin, i))
            buffer_append_string(names, cubin_symbol_name(program->cubin, i));
}
