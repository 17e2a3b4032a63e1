/* The memory order of a global or generic access. Since Ampere it is one number; before, the same
 * bits held a scope and a strength, so a word from the wrong side decodes with another meaning. */
#ifndef WARPMETER_SASS_ORDERS_H
#define WARPMETER_SASS_ORDERS_H

#include "arch/arch.h"
#include "sass/word.h"

#define FIELD_ORDER FIELD(77, 4)

enum {
    ORDER_WEAK = 0,
    ORDER_CONSTANT = 4,
    ORDER_STRONG_SM = 5,
    ORDER_STRONG_GPU = 7,
    ORDER_DEVICE_GPU = 8, /* of memory-mapped registers */
    ORDER_STRONG_SYSTEM = 10,
    ORDER_DEVICE_SYSTEM = 12,
};

/* Ampere's number for the word's order. */
unsigned order_of(const Arch *arch, Word word);
Word with_order(const Arch *arch, Word word, unsigned order);

#endif
