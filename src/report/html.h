/* The report as one page that needs no server and no network. */
#ifndef WARPMETER_REPORT_HTML_H
#define WARPMETER_REPORT_HTML_H

#include "report/report.h"

/* For a trace, the request must keep its launches, and have instructions for rows. */
bool report_write_html(const Report *report, FILE *out, Status *status);

#endif
