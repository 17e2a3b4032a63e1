/* The programs and libraries loaded in this process. */
#ifndef WARPMETER_OS_OBJECTS_H
#define WARPMETER_OS_OBJECTS_H

#include <stdbool.h>

typedef struct {
    const char *path; /* valid while the object stays loaded */
    bool read_only;   /* the segment that holds the address */
} LoadedObject;

/* False if the address is in no object, as on the heap. */
bool object_find(const void *address, LoadedObject *object);

/* "" if unknown. */
const char *object_program_path(void);

#endif
