#include "sass/orders.h"

/* By strength, and then by scope: block, SM, GPU and system. */
static const uint8_t scoped_orders[16] = {
    ORDER_CONSTANT,   ORDER_CONSTANT,   ORDER_CONSTANT,   ORDER_CONSTANT,
    ORDER_WEAK,       ORDER_WEAK,       ORDER_WEAK,       ORDER_WEAK,
    ORDER_STRONG_SM,  ORDER_STRONG_SM,  ORDER_STRONG_GPU, ORDER_STRONG_SYSTEM,
    ORDER_DEVICE_GPU, ORDER_DEVICE_GPU, ORDER_DEVICE_GPU, ORDER_DEVICE_SYSTEM};

unsigned order_of(const Arch *arch, Word word) {
    unsigned field = (unsigned)word_get(word, FIELD_ORDER);
    return arch->scoped_memory_orders ? scoped_orders[field] : field;
}

/* The widest scope that means it, which is what the compiler chooses. */
Word with_order(const Arch *arch, Word word, unsigned order) {
    if (!arch->scoped_memory_orders)
        return word_with(word, FIELD_ORDER, order);
    unsigned field = 15;
    while (field && scoped_orders[field] != order)
        field--;
    return word_with(word, FIELD_ORDER, field);
}
