#include "agent/thunks.h"

#include "agent/calls.h"
#include "agent/faults.h"
#include "agent/wrappers.h"
#include "base/span.h"

#include <dlfcn.h>
#include <stdlib.h>

/* CUDA 13 has some 700 entry points, counting each version and stream form. */
#define POOL_SIZE 2048
#define THUNK_BYTES 40
#define STUB_BYTES 16

/* Both ABIs pass integers, floats and what overflows to the stack each in their own order, so a
 * function with this signature hands on the arguments of any that has fewer of each kind. That
 * includes floats, whose bits a double keeps, and structs passed by value. The most that the
 * driver takes is 15 words, and two floats. */
#define WORDS(X)                                                                                   \
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14), \
        X(15), X(16), X(17), X(18), X(19)
#define FLOATS(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6)
#define WORD_PARAMETER(n) uint64_t word##n
#define WORD_ARGUMENT(n) word##n
#define FLOAT_PARAMETER(n) double float##n
#define FLOAT_ARGUMENT(n) float##n

typedef CUresult (*Target)(WORDS(WORD_PARAMETER), FLOATS(FLOAT_PARAMETER));

typedef struct {
    void *_Atomic target;
    Callee callee;
    bool is_exported;
    void *_Atomic wrapper; /* which gets the calls of an export in the hook's place */
} Thunk;
_Static_assert(sizeof(Thunk) == THUNK_BYTES, "the pool's stubs index it");

#define X(symbol, name, ...)                                                                       \
    Thunk thunk_data_##symbol = {(void *)(symbol), {#name, false, 0}, false, NULL},                \
          exported_data_##symbol = {(void *)(symbol), {#name, false, 0}, true, NULL};
DRIVER_HOOKS(X)
#undef X

/* All at once, since it takes the loader's lock. Until there is a driver, a library of stubs may
 * yet be loaded. */
static void find_wrappers(void) {
    static atomic_bool settled;
    if (settled)
        return;
    int saved_errno = errno;
    bool bound = driver_bind_loaded();
    const void *stubs = bound ? NULL : wrappers_find_stubs();
#define X(symbol, ...)                                                                             \
    exported_data_##symbol.wrapper =                                                               \
        wrappers_find(#symbol, stubs, bound ? (void *)driver.symbol : NULL);
    DRIVER_HOOKS(X)
#undef X
    dlerror();
    errno = saved_errno;
    settled = bound;
}

static _Thread_local volatile unsigned running;

/* A stub jumps here with its Thunk's address in the last register for floats. */
CUresult thunk_run(WORDS(WORD_PARAMETER), FLOATS(FLOAT_PARAMETER), double thunk_bits) {
    union {
        double bits;
        Thunk *thunk;
    } own = {thunk_bits};
    if (own.thunk->is_exported)
        find_wrappers();
    void *wrapper = own.thunk->wrapper;
    running++;
    bool outermost = !wrapper && calls_begin(&own.thunk->callee, __builtin_return_address(0));
    Target target = (Target)(wrapper ? wrapper : own.thunk->target);
    /* Volatile, since a tail call could write to stack words that the caller never passed. */
    volatile CUresult result = target(WORDS(WORD_ARGUMENT), FLOATS(FLOAT_ARGUMENT));
    if (outermost)
        calls_end(result);
    if (outermost && result != CUDA_SUCCESS)
        faults_note_error(result);
    running--;
    return result;
}

bool thunk_is_running(void) {
    return running != 0;
}

/* clang-format off */
#if defined(__x86_64__)
#define STUB(thunk) "endbr64; lea " thunk "(%rip), %rax; jmp thunk_enter\n"
#define ENTER "movq %rax, %xmm7; jmp thunk_run\n"
#elif defined(__aarch64__)
#define STUB(thunk) "hint 34; adrp x16, " thunk "; add x16, x16, :lo12:" thunk "; b thunk_enter\n"
#define ENTER "fmov d7, x16; b thunk_run\n"
#endif
#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)
#define ALIGN ".balign " TEXT(STUB_BYTES) "\n"

#define X(symbol, ...)                                                                             \
    __asm__(".pushsection .text\n" ALIGN                                                           \
            ".globl " #symbol ", exported_" #symbol ", thunk_" #symbol "\n"                        \
            ".hidden exported_" #symbol ", thunk_" #symbol "\n"                                    \
            ".type " #symbol ", %function\n"                                                       \
            #symbol ": exported_" #symbol ": " STUB("exported_data_" #symbol)                      \
            ".size " #symbol ", . - " #symbol "\n" ALIGN                                           \
            "thunk_" #symbol ": " STUB("thunk_data_" #symbol) ".popsection");
DRIVER_HOOKS(X)
#undef X

Thunk thunk_pool[POOL_SIZE];
__attribute__((visibility("hidden"))) extern char thunk_stubs[POOL_SIZE][STUB_BYTES];

__asm__(".pushsection .text\n" ALIGN
        "thunk_enter: " ENTER ALIGN
        ".globl thunk_stubs; .hidden thunk_stubs\n"
        "thunk_stubs: .set .Loffset, 0\n"
        ".rept " TEXT(POOL_SIZE) "\n"
        STUB("thunk_pool+.Loffset") ALIGN
        ".set .Loffset, .Loffset + " TEXT(THUNK_BYTES) "\n"
        ".endr; .popsection");
/* clang-format on */

/* Takes no lock, since dlsym may be called in the child of a fork. Threads that race for one entry
 * point get a thunk each. */
void *thunk_for(void *target, const char *name, bool by_runtime) {
    static atomic_size_t claimed;
    for (size_t i = 0; i < claimed && i < POOL_SIZE; i++) {
        const Thunk *thunk = &thunk_pool[i];
        if (thunk->target == target && thunk->callee.by_runtime == by_runtime &&
            strcmp(thunk->callee.name, name) == 0)
            return thunk_stubs[i];
    }
    size_t i = claimed++;
    if (i >= POOL_SIZE || !(thunk_pool[i].callee.name = strdup(name)))
        return NULL;
    thunk_pool[i].callee.by_runtime = by_runtime;
    thunk_pool[i].target = target;
    return thunk_stubs[i];
}
