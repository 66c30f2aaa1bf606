/* Passes a variadic call on without knowing its types, by copying the registers and the 16 words that may hold
   arguments. Those that were not given are whatever the caller's frame holds, and the function never reads them. */
#include <stdarg.h>
#include <stdint.h>
#if (defined __x86_64__ || defined __aarch64__) && !defined _WIN32 && !(defined __APPLE__ && defined __aarch64__)
/* These ABIs have registers of their own for real numbers. */
#define SF_REALS 8
#define SF_PASS_REALS r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7],
#else
#define SF_REALS 0
#define SF_PASS_REALS
#endif
#define SF_REST SF_PASS_REALS w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]
#define SF_FORWARD(name, last, parameters, arguments) \
    void *name##_address(intptr_t *failure); \
    intptr_t name parameters { \
        double r[8]; \
        intptr_t w[16], failure; \
        va_list rest; \
        int at; \
        intptr_t (*function) parameters = (intptr_t (*) parameters)name##_address(&failure); \
        if (!function) return failure; \
        va_start(rest, last); \
        for (at = 0; at < SF_REALS; at++) r[at] = va_arg(rest, double); \
        for (at = 0; at < 16; at++) w[at] = va_arg(rest, intptr_t); \
        va_end(rest); \
        return function arguments; \
    }
