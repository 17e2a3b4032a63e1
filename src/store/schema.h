/* The recording's format, which docs/recording.md describes. Tables, columns and views may be
 * added within a version; changing or removing one takes a new version. */
#ifndef WARPMETER_STORE_SCHEMA_H
#define WARPMETER_STORE_SCHEMA_H

#include "store/database.h"

#define RECORDING_APPLICATION_ID 0x57617270 /* "Warp" */
#define RECORDING_VERSION 1

/* Of the instructions in one row of wm_stretch. */
#define STRETCH_STRIDE 16

void schema_create(Database *database);

#endif
