/* The assembler reads the files of web/, so that a cross build needs no generator. */
#include "report/html_data.h"

#define TEXT(text) ".ascii \"" text "\"\n"
#define WEB_FILE(name) ".incbin \"" WARPMETER_WEB "/" name "\"\n"
#define STRING(symbol, parts)                                                                      \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" parts  \
            ".byte 0\n.popsection")

// clang-format off
STRING(html_before_data,
       WEB_FILE("head.html")
       TEXT("<style>") WEB_FILE("page.css") TEXT("</style>")
       TEXT("<body><script id=report type=application/json>"));

/* The views come in the order of their tabs. */
STRING(html_after_data,
       TEXT("</script><script>")
       WEB_FILE("base.js") WEB_FILE("figures.js") WEB_FILE("table.js") WEB_FILE("plot.js")
       WEB_FILE("findings.js") WEB_FILE("overview.js") WEB_FILE("timeline.js")
       WEB_FILE("kernels.js") WEB_FILE("roofline.js") WEB_FILE("mix.js") WEB_FILE("source.js")
       WEB_FILE("memory.js") WEB_FILE("main.js")
       TEXT("</script>\\n"));
// clang-format on
