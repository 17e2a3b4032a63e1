/* What writing and reading nvprof's SQLite files have in common. */
#ifndef WARPMETER_STORE_NVPROF_TABLES_H
#define WARPMETER_STORE_NVPROF_TABLES_H

#define CUPTI "CUPTI_ACTIVITY_KIND_"

/* Our own tables, which other readers ignore. */
#define NOTICE_TABLE "WarpmeterNotice"
#define CALL_NAME_TABLE "WarpmeterCallName" /* for calls whose cbid is 0 */

enum {
    OBJECT_PROCESS = 1,
    OBJECT_THREAD = 2,
    OBJECT_CONTEXT = 4,
    OBJECT_STREAM = 5,
};

enum {
    MARKER_INSTANT = 1,
    MARKER_START = 2,
    MARKER_END = 4,
};

/* An objectId: process and thread, or device, context and stream. */
typedef struct {
    unsigned words[3];
} ObjectId;

#endif
