/* Timing kernels by the stamps that their twins write. Stamps are fetched in batches. */
#ifndef WARPMETER_AGENT_STAMPS_H
#define WARPMETER_AGENT_STAMPS_H

#include "cuda/types.h"

/* The program has just waited for the GPU: a good moment to fetch. Cheap if nothing is due. */
void stamps_after_wait(void);

/* Before the program destroys the stream. */
void stamps_stream_ending(CUstream stream);

#endif
