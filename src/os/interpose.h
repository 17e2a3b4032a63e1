/* Standing in for dlsym from a preloaded library. */
#ifndef WARPMETER_OS_INTERPOSE_H
#define WARPMETER_OS_INTERPOSE_H

typedef void *(*Dlsym)(void *handle, const char *name);

/* For what every dlsym runs through: ThreadSanitizer makes look-ups of its own before it is ready.
 */
#define BEFORE_SANITIZER __attribute__((no_sanitize_thread))

/* The dlsym that comes after ours. */
Dlsym interpose_next_dlsym(void);

/* Calls it from this library. A failure always leaves an error for dlerror. */
void *interpose_real_dlsym(void *handle, const char *name);

/* Defines dlsym as a jump to the Dlsym that `choose(handle, name, caller)` returns. It must be a
 * jump: RTLD_NEXT and RTLD_DEFAULT search from the object that holds the return address. */
#if defined(__x86_64__)
#define INTERPOSE_DLSYM_BODY(choose)                                                               \
    "endbr64; mov (%rsp), %rdx; push %rdi; push %rsi; push %rax; .cfi_adjust_cfa_offset 24;"       \
    "call " #choose "; pop %rsi; pop %rsi; pop %rdi; .cfi_adjust_cfa_offset -24; jmp *%rax\n"
#elif defined(__aarch64__)
#define INTERPOSE_DLSYM_BODY(choose)                                                               \
    "hint 34; stp x29, x30, [sp, #-32]!; .cfi_def_cfa_offset 32; .cfi_offset 30, -24;"             \
    "stp x0, x1, [sp, #16]; mov x2, x30; bl " #choose "; mov x16, x0; ldp x0, x1, [sp, #16];"      \
    "ldp x29, x30, [sp], #32; .cfi_restore 30; .cfi_def_cfa_offset 0; br x16\n"
#endif
#define INTERPOSE_DLSYM(choose)                                                                    \
    __asm__(".pushsection .text; .globl dlsym; .type dlsym, %function; .p2align 4\n"               \
            "dlsym: .cfi_startproc\n" INTERPOSE_DLSYM_BODY(                                        \
                choose) ".cfi_endproc; .size dlsym, . - dlsym; .popsection")

#endif
