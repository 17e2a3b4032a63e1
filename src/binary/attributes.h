/* The records of a cubin's .nv.info sections. */
#ifndef WARPMETER_BINARY_ATTRIBUTES_H
#define WARPMETER_BINARY_ATTRIBUTES_H

#include "binary/cubin.h"

enum {
    ATTRIBUTE_PARAMETER_BANK = 0x0a,
    ATTRIBUTE_EXTERNS = 0x0f,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_MIN_STACK_SIZE = 0x12,
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_PARAMETER_BYTES = 0x19,
    ATTRIBUTE_MAX_REGISTERS = 0x1b,
    ATTRIBUTE_EXIT_OFFSETS = 0x1c,
    ATTRIBUTE_REGISTER_COUNT = 0x2f,
    ATTRIBUTE_JUMP_TARGETS = 0x34,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    ATTRIBUTE_SYSCALL_OFFSETS = 0x46,
};

enum {
    ATTRIBUTE_FORMAT_HALF = 3,
    ATTRIBUTE_FORMAT_LIST = 4
};

/* What the 32-bit words of a record refer to. */
typedef enum {
    LAYOUT_UNKNOWN,
    LAYOUT_PLAIN,
    LAYOUT_SYMBOL_FIRST,
    LAYOUT_SYMBOLS,
    LAYOUT_OFFSETS,      /* of instructions: one in each `stride` words, at `position` */
    LAYOUT_JUMP_TARGETS, /* for each jump: its offset, 0, a count, and that many offsets */
} LayoutKind;

typedef struct {
    LayoutKind kind;
    unsigned stride, position;
} AttributeLayout;

typedef struct {
    uint8_t format, id;
    uint16_t value; /* of a record that is no list */
    Span list;
} Attribute;

/* Takes the next record off the front of `rest`. False at the end, or at a record cut short. */
bool attribute_next(Span *rest, Attribute *attribute);
AttributeLayout attribute_layout(const Attribute *attribute);

static inline size_t attribute_word_count(const Attribute *attribute) {
    return attribute->list.size / sizeof(uint32_t);
}

/* 0 past the end. */
uint32_t attribute_word(const Attribute *attribute, size_t index);

/* Appends a copy of the record, and returns its list for changing; NULL if out of memory. */
uint32_t *attribute_append(Buffer *records, const Attribute *attribute);

/* The records of one function, by its code section; those of the whole module for 0. */
Span attributes_of(const Cubin *cubin, uint32_t code_section);

/* 0 if the cubin does not say. */
unsigned attributes_register_count(const Cubin *cubin, uint32_t function_symbol);

#endif
