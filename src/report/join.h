/* Puts a timed and a counted run of one program together, launch by launch. */
#ifndef WARPMETER_REPORT_JOIN_H
#define WARPMETER_REPORT_JOIN_H

#include "store/reader.h"

/* The file must be empty or absent. */
bool join_to_file(Recording *timed, Recording *counted, const char *path, Status *status);

/* Whether some are timed and all the others counted. */
bool join_is_due(const Recording *recordings, size_t count);
/* Appends a Recording for each timed one, joined with the counted one of its rank. They borrow the
 * paths. Close them in either case. */
bool join_recordings(Recording *recordings, size_t count, Buffer *joined, Status *status);

#endif
