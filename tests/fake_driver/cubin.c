/* Loading a cubin. It shares no code with src/binary/cubin.c, so it is a second opinion on twins.
 */
#include "fake.h"

#include <elf.h>
#include <stdio.h>

enum {
    STO_CUDA_ENTRY = 0x10,
    R_CUDA_64 = 2
};
enum {
    FORMAT_SIZED = 4,
    EIATTR_KPARAM_INFO = 0x17,
    EIATTR_REGCOUNT = 0x2f
};

typedef struct {
    Span file, names;
    Elf64_Ehdr header;
} Elf;

typedef struct {
    const char *name;
    Elf64_Shdr header;
    Span bytes;
} Section;

static Section section_at(const Elf *elf, unsigned index) {
    Section section = {0};
    if (index < elf->header.e_shnum)
        span_read(elf->file, elf->header.e_shoff + index * sizeof section.header, &section.header,
                  sizeof section.header);
    if (section.header.sh_type != SHT_NOBITS)
        span_slice(elf->file, section.header.sh_offset, section.header.sh_size, &section.bytes);
    section.name = span_string(elf->names, section.header.sh_name);
    if (!section.name)
        section.name = "";
    return section;
}

static Section section_named(const Elf *elf, const char *name) {
    for (unsigned i = 0; i < elf->header.e_shnum; i++)
        if (strcmp(section_at(elf, i).name, name) == 0)
            return section_at(elf, i);
    return (Section){.name = ""};
}

/* Copies the payload of the next record with that id, and moves `info` past it. */
static bool next_attribute(Span *info, uint8_t id, void *payload, size_t size) {
    struct {
        uint8_t format, id;
        uint16_t value;
    } record;
    while (span_read(*info, 0, &record, sizeof record)) {
        bool found = record.id == id && span_read(*info, sizeof record, payload, size);
        size_t step = sizeof record + (record.format == FORMAT_SIZED ? record.value : 0);
        if (!span_slice(*info, step, info->size - step, info))
            return false;
        if (found)
            return true;
    }
    return false;
}

static bool add_function(CUmodule module, const Elf *elf, const Elf64_Sym *symbol, uint32_t index,
                         const char *name) {
    if (module->function_count == MAX_SYMBOLS)
        return false;
    CUfunction function = &module->functions[module->function_count++];
    *function = (struct CUfunc_st){
        .live = true,
        .module = module,
        .name = name,
        .code = section_at(elf, symbol->st_shndx).bytes,
        .attributes = {[CU_FUNC_MAX_THREADS_PER_BLOCK] = 1024,
                       [CU_FUNC_BINARY_VERSION] = (int)device_sm(),
                       [CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 * 1024,
                       [CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1},
    };

    uint32_t registers[2];
    Span info = section_named(elf, ".nv.info").bytes;
    while (next_attribute(&info, EIATTR_REGCOUNT, registers, sizeof registers))
        if (registers[0] == index)
            function->attributes[CU_FUNC_NUM_REGS] = (int)registers[1];

    char info_name[256];
    snprintf(info_name, sizeof info_name, ".nv.info.%s", name);
    struct {
        uint32_t index;
        uint16_t ordinal, offset;
        uint32_t size_and_flags;
    } parameter;
    info = section_named(elf, info_name).bytes;
    while (next_attribute(&info, EIATTR_KPARAM_INFO, &parameter, sizeof parameter)) {
        if (parameter.ordinal >= MAX_PARAMETERS)
            return false;
        function->parameters[parameter.ordinal].offset = parameter.offset;
        function->parameters[parameter.ordinal].size = parameter.size_and_flags >> 18;
        function->parameter_count++;
    }
    return function->code.size && function->attributes[CU_FUNC_NUM_REGS];
}

static bool add_variable(CUmodule module, const Elf *elf, const Elf64_Sym *symbol,
                         const char *name) {
    Section home = section_at(elf, symbol->st_shndx);
    bool is_constant = strcmp(home.name, ".nv.constant3") == 0;
    if (!is_constant && strncmp(home.name, ".nv.global", strlen(".nv.global")) != 0)
        return true;
    if (module->variable_count == MAX_SYMBOLS)
        return false;
    /* As in the real driver, globals do not lie as they do in their section. */
    uint8_t *address =
        is_constant ? module->constants + symbol->st_value : memory_add(symbol->st_size);
    span_read(home.bytes, symbol->st_value, address, symbol->st_size);
    module->variables[module->variable_count++] =
        (Variable){name, address, symbol->st_size, is_constant};
    return true;
}

static const char *read_symbol(const Elf *elf, size_t index, Elf64_Sym *symbol) {
    Section table = section_named(elf, ".symtab");
    if (!span_read(table.bytes, index * sizeof *symbol, symbol, sizeof *symbol))
        return NULL;
    return span_string(section_at(elf, table.header.sh_link).bytes, symbol->st_name);
}

static bool relocate_addresses(CUmodule module, const Elf *elf) {
    Span bank = section_named(elf, ".nv.constant4").bytes;
    Span table = section_named(elf, ".rela.nv.constant4").bytes;
    if (bank.size > sizeof module->addresses)
        return false;
    span_read(bank, 0, module->addresses, bank.size);
    Elf64_Rela entry;
    for (size_t at = 0; span_read(table, at, &entry, sizeof entry); at += sizeof entry) {
        Elf64_Sym symbol;
        const char *name = read_symbol(elf, ELF64_R_SYM(entry.r_info), &symbol);
        if (!name || ELF64_R_TYPE(entry.r_info) != R_CUDA_64 || entry.r_offset >= bank.size)
            return false;
        for (unsigned i = 0; i < module->variable_count; i++)
            if (strcmp(module->variables[i].name, name) == 0)
                module->addresses[entry.r_offset / sizeof(CUdeviceptr)] =
                    (CUdeviceptr)module->variables[i].address + entry.r_addend;
    }
    return true;
}

bool cubin_load(CUmodule module) {
    Elf elf = {.file = buffer_span(&module->cubin)};
    if (!span_read(elf.file, 0, &elf.header, sizeof elf.header) || elf.header.e_machine != EM_CUDA)
        return false;
    elf.names = section_at(&elf, elf.header.e_shstrndx).bytes;
    size_t constant_bytes = section_named(&elf, ".nv.constant3").bytes.size;
    if (constant_bytes)
        module->constants = memory_add(constant_bytes);

    Elf64_Sym symbol;
    const char *name;
    bool loaded = true;
    for (uint32_t i = 0; loaded && (name = read_symbol(&elf, i, &symbol)); i++) {
        if (symbol.st_shndx == SHN_UNDEF || !symbol.st_size)
            continue;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY)
            loaded = add_function(module, &elf, &symbol, i, name);
        else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
            loaded = add_variable(module, &elf, &symbol, name);
    }
    return loaded && relocate_addresses(module, &elf);
}
