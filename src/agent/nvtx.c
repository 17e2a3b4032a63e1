/* NVTX's interface for tools. Each program or library that includes NVTX's headers loads the file
 * named by NVTX_INJECTION64_PATH, and lets it fill in a table of handlers. */
#include "agent/ranges.h"
#include "agent/session.h"
#include "base/intern.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    EXPORT_TABLE_CALLBACKS = 1,
    MODULE_CORE = 1,
    MODULE_DOMAINS = 5,
    EXTENSION_PAYLOADS = 2,
    MESSAGE_ASCII = 1,
    MESSAGE_WIDE = 2,
    MESSAGE_REGISTERED = 3,
    TEXT_SIZE = 4096, /* longer texts are cut */
};

typedef struct {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
} Attributes;

typedef struct {
    size_t size;
    int (*get_slots)(int module, void ****slots, unsigned *count);
} Callbacks;

typedef struct {
    size_t id, slot_count;
    void **slots;
} Segment;

typedef struct {
    uint16_t version, size, id, compatibility;
    size_t segment_count;
    const Segment *segments;
} Extension;

static const char default_domain[] = "";
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void restore_errno(const int *saved) {
    errno = *saved;
}

#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

typedef struct {
    char bytes[TEXT_SIZE];
} Text;

static const char *narrow(const char *message, Text *text) {
    if (!message || strnlen(message, TEXT_SIZE) < TEXT_SIZE)
        return message ? message : "";
    memcpy(text->bytes, message, TEXT_SIZE - 1);
    text->bytes[TEXT_SIZE - 1] = 0;
    return text->bytes;
}

/* As UTF-8, whatever the program's locale. */
static const char *wide(const wchar_t *message, Text *text) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *end = text->bytes;
    for (; message && *message && end + sizeof leads < text->bytes + TEXT_SIZE; message++) {
        uint32_t code = (uint32_t)*message;
        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            code = 0xfffd;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (char)(leads[more] | code >> 6 * more);
        while (more--)
            *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *end = 0;
    return text->bytes;
}

static const char *described(const Attributes *attributes, Text *text) {
    int type = attributes && attributes->size >= sizeof *attributes ? attributes->message_type : 0;
    if (type == MESSAGE_WIDE)
        return wide(attributes->message, text);
    return type == MESSAGE_ASCII || type == MESSAGE_REGISTERED ? narrow(attributes->message, text)
                                                               : "";
}

/* The handle of a domain or a registered string is its text, kept once and for ever. */
static const char *keep(const char *text) {
    static Interner numbers;
    static Buffer copies;
    KEEP_ERRNO;
    uint32_t number;
    bool added;
    const char *copy = NULL;
    pthread_mutex_lock(&lock);
    if (interner_add(&numbers, key_of_string(text), &number, &added)) {
        char **slot = added ? buffer_extend(&copies, sizeof(char *)) : NULL;
        if (slot)
            *slot = strdup(text);
        if (number < BUFFER_COUNT(&copies, char *))
            copy = BUFFER_ITEMS(&copies, char *)[number];
    }
    pthread_mutex_unlock(&lock);
    return copy;
}

static const char *named(const char *domain) {
    return domain && *domain ? domain : default_domain;
}

/* Each of NVTX's three ways to give a message gets these handlers. */
#define HANDLERS(read, Message)                                                                    \
    static void mark_##read##_in(const char *domain, const Message *message) {                     \
        KEEP_ERRNO;                                                                                \
        Text text;                                                                                 \
        ranges_mark(named(domain), read(message, &text));                                          \
    }                                                                                              \
    static uint64_t start_##read##_in(const char *domain, const Message *message) {                \
        KEEP_ERRNO;                                                                                \
        Text text;                                                                                 \
        return ranges_start(named(domain), read(message, &text));                                  \
    }                                                                                              \
    static int push_##read##_in(const char *domain, const Message *message) {                      \
        KEEP_ERRNO;                                                                                \
        Text text;                                                                                 \
        return ranges_push(named(domain), read(message, &text));                                   \
    }                                                                                              \
    static void mark_##read(const Message *message) {                                              \
        mark_##read##_in(NULL, message);                                                           \
    }                                                                                              \
    static uint64_t start_##read(const Message *message) {                                         \
        return start_##read##_in(NULL, message);                                                   \
    }                                                                                              \
    static int push_##read(const Message *message) {                                               \
        return push_##read##_in(NULL, message);                                                    \
    }
HANDLERS(described, Attributes)
HANDLERS(narrow, char)
HANDLERS(wide, wchar_t)

static void end(uint64_t id) {
    KEEP_ERRNO;
    ranges_end(id);
}

static void end_in(const char *domain, uint64_t id) {
    (void)domain;
    end(id);
}

static int pop_in(const char *domain) {
    KEEP_ERRNO;
    return ranges_pop(named(domain));
}

static int pop(void) {
    return pop_in(NULL);
}

static const char *keep_narrow(const char *message) {
    Text text;
    return keep(narrow(message, &text));
}

static const char *keep_wide(const wchar_t *message) {
    Text text;
    return keep(wide(message, &text));
}

static const char *keep_narrow_in(const char *domain, const char *message) {
    (void)domain;
    return keep_narrow(message);
}

static const char *keep_wide_in(const char *domain, const wchar_t *message) {
    (void)domain;
    return keep_wide(message);
}

/* By NVTX's callback ids. Slots that we leave alone do nothing. */
static void *const core_handlers[] = {
    [1] = (void *)mark_described,
    [2] = (void *)mark_narrow,
    [3] = (void *)mark_wide,
    [4] = (void *)start_described,
    [5] = (void *)start_narrow,
    [6] = (void *)start_wide,
    [7] = (void *)end,
    [8] = (void *)push_described,
    [9] = (void *)push_narrow,
    [10] = (void *)push_wide,
    [11] = (void *)pop,
};
static void *const domain_handlers[] = {
    [1] = (void *)mark_described_in,
    [2] = (void *)start_described_in,
    [3] = (void *)end_in,
    [4] = (void *)push_described_in,
    [5] = (void *)pop_in,
    [10] = (void *)keep_narrow_in,
    [11] = (void *)keep_wide_in,
    [12] = (void *)keep_narrow,
    [13] = (void *)keep_wide,
};

/* Payloads are not read, but a range may begin without one and end with one, as NCCL's do. */
static int push_payload(const char *domain) {
    return push_narrow_in(domain, "");
}

static void *const payload_handlers[] = {
    [3] = (void *)push_payload,
    [4] = (void *)pop_in,
    [6] = (void *)end_in,
};

static bool install(const Callbacks *callbacks, int module, void *const *handlers, size_t count) {
    void ***slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_slots(module, &slots, &slot_count) || !slots)
        return false;
    /* NVTX's count leaves out slot 0, and its table ends in a null pointer. */
    for (size_t i = 1; i < count && i <= slot_count && slots[i]; i++)
        if (handlers[i])
            *slots[i] = handlers[i];
    return true;
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void) {
    pthread_atfork(take_lock, unlock, unlock);
}

static bool wants_ranges(void) {
    const Settings *settings = session_requested();
    return settings && (settings->mode == MODE_TIME || settings->nvtx_range_count);
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;
    if (!wants_ranges())
        return 0;
    pthread_once(&once, watch_forks);
    const Callbacks *callbacks = get_export_table(EXPORT_TABLE_CALLBACKS);
    if (!callbacks || callbacks->size < sizeof *callbacks ||
        !install(callbacks, MODULE_CORE, core_handlers, COUNT_OF(core_handlers)))
        return 0;
    install(callbacks, MODULE_DOMAINS, domain_handlers, COUNT_OF(domain_handlers));
    return 1;
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtxExtension(const Extension *extension) {
    KEEP_ERRNO;
    if (!wants_ranges() || extension->id != EXTENSION_PAYLOADS || !extension->segment_count)
        return 0;
    for (size_t i = 0; i < COUNT_OF(payload_handlers) && i < extension->segments->slot_count; i++)
        if (payload_handlers[i])
            extension->segments->slots[i] = payload_handlers[i];
    return 1;
}
