/* The metric table, in each form that is made from it. */
#ifndef WARPMETER_REPORT_CATALOGUE_H
#define WARPMETER_REPORT_CATALOGUE_H

#include "report/layout.h"

void catalogue_write_table(const Page *page);
void catalogue_add_json(Buffer *json);
/* The whole of docs/metrics.md. */
void catalogue_add_markdown(Buffer *markdown);
/* Creates a recording's launch_metrics and kernel_metrics views. */
void catalogue_add_sql_views(Buffer *sql);

#endif
