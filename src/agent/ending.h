/* The end of the process, by whichever way: what the GPU still owes is collected first. */
#ifndef WARPMETER_AGENT_ENDING_H
#define WARPMETER_AGENT_ENDING_H

/* Once the driver has started. */
void ending_prepare(void);

/* Begins every exit handler. A signal handler may have called exit while its thread was inside the
 * agent, holding a lock; the session is then over when this returns. */
void ending_check_interruption(void);

#endif
