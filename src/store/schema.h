/* The recording's format, which docs/recording.md describes. Tables, columns and views may be
 * added within a version; changing or removing one takes a new version. */
#ifndef WARPMETER_STORE_SCHEMA_H
#define WARPMETER_STORE_SCHEMA_H

#include "store/database.h"

#define RECORDING_APPLICATION_ID 0x57617270 /* "Warp" */
#define RECORDING_VERSION 1

/* Of the instructions in one row of wm_stretch. */
#define STRETCH_STRIDE 16

/* A row of wm_call has the id (process << CALL_BITS) + call, which spares it an index. */
#define CALL_BITS 44
/* No start or duration is further from 0: two years, so that sums cannot overflow. */
#define MAX_TIME_NS ((int64_t)1 << 56)
#define MAX_BYTES ((int64_t)1 << 56)
/* Launches are numbered in 32 bits where runs are joined. */
#define MAX_LAUNCHES INT64_C(4000000000)
/* Of each table that a report keeps in memory. */
#define MAX_KEPT_ROWS INT64_C(50000000)
/* Of one kernel's code. */
#define MAX_SLOTS (1U << 24)

#define LAUNCH_TABLE_COLUMNS 11
#define INSERT_OUTCOME "INSERT INTO wm_outcome VALUES(?, ?, ?, ?, ?, ?, ?)"

void schema_create(Database *database);

#endif
