/* Which launch of a counted run is which of a timed one. Launches of one kernel and shape are
 * paired in order, if both runs have equally many, and the order is either certain or of no
 * consequence. */
#ifndef WARPMETER_REPORT_JOIN_PAIRS_H
#define WARPMETER_REPORT_JOIN_PAIRS_H

#include "store/joining.h"

/* Clear it in either case. */
bool pairing_init(Pairing *pairing, Recording *timed, Recording *counted, Status *status);
void pairing_clear(Pairing *pairing);

#endif
