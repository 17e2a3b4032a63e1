/* Readable forms of a kernel's symbol. */
#ifndef WARPMETER_BASE_DEMANGLE_H
#define WARPMETER_BASE_DEMANGLE_H

#include <stdbool.h>

/* The examples are for _ZN2ns5scaleIfEEvPT_. A name that is not mangled is all four. */
typedef struct {
    char *full;      /* void ns::scale<float>(float*) */
    char *instance;  /* ns::scale<float> */
    char *qualified; /* ns::scale */
    char *bare;      /* scale */
} DemangledName;

/* Fails only for lack of memory. */
bool demangled_name_init(DemangledName *name, const char *mangled);
void demangled_name_clear(DemangledName *name);

#endif
