#define SF_SAME(a, b) _Static_assert((a) == (b), "");
#define SF_SIZE(T, f) sizeof(((T *)0)->f)
#define SF_AT(T, f) __builtin_offsetof(T, f)
/* bindgen writes a long double as an integer, unless it is a double. */
#define SF_IS_SHORT (sizeof(long double) == sizeof(double))
/* 1 for a real number, 2 for an integer, and 0 for the rest, such as a vector that Rust has as an array. */
#define SF_KINDS(AS) AS(float, 1), AS(double, 1), AS(long double, SF_IS_SHORT), AS(_Bool, 2), AS(char, 2), \
    AS(signed char, 2), AS(unsigned char, 2), AS(short, 2), AS(unsigned short, 2), AS(int, 2), AS(unsigned, 2), \
    AS(long, 2), AS(unsigned long, 2), AS(long long, 2), AS(unsigned long long, 2), default: 0
#define SF_VALUES(T, kind) T: kind
#define SF_PLACES(T, kind) T *: kind, const T *: kind, T (*)[]: kind, const T (*)[]: kind, volatile T *: kind
/* Only a real against an integer gives 2. */
#define SF_FITS(kind, own) SF_SAME((kind) * (own) == 2, 0)
#define SF_SAME_KIND(a, b) SF_FITS(_Generic(&(a), SF_KINDS(SF_PLACES)), _Generic(&(b), SF_KINDS(SF_PLACES)))
/* A number's width, below zero for a real one. What is no number has the width `other`. */
#define SF_IS(T, sign) void (*)(T): sign (int)sizeof(T)
#define SF_WIDTH(other, ...) _Generic((void (*)(__VA_ARGS__))0, SF_IS(_Bool, +), SF_IS(char, +), \
    SF_IS(signed char, +), SF_IS(unsigned char, +), SF_IS(short, +), SF_IS(unsigned short, +), SF_IS(int, +), \
    SF_IS(unsigned, +), SF_IS(long, +), SF_IS(unsigned long, +), SF_IS(long long, +), SF_IS(unsigned long long, +), \
    SF_IS(float, -), SF_IS(double, -), SF_IS(long double, -), default: other)
#define SF_PARAMETER(name, place, M, ...) SF_SAME(SF_WIDTH(SF_WIDTH(0, M), __VA_ARGS__), SF_WIDTH(0, M))
#define SF_CONSTANT(name, T, value) SF_SAME((T)(name), (T)(value))
#define SF_STATIC(name, M) SF_SAME(sizeof(name), sizeof(M)) SF_SAME_KIND(name, *(M *)0)
#define SF_FLEXIBLE(T, f, M, m) SF_SAME(SF_AT(T, f), SF_AT(M, m))
#define SF_CALL(name, arguments) SF_SAME(sizeof((name) arguments, 0), sizeof(int))
#define SF_RETURNS(name, arguments, M) SF_SAME(sizeof((name) arguments), sizeof(M)) \
    SF_FITS(_Generic(((name) arguments), SF_KINDS(SF_VALUES)), _Generic(*(M *)0, SF_KINDS(SF_VALUES)))
#define SF_FIELD(T, f, M, m) SF_SAME(SF_AT(T, f), SF_AT(M, m)) SF_SAME(SF_SIZE(T, f), SF_SIZE(M, m)) \
    SF_SAME_KIND(((T *)0)->f, ((M *)0)->m)
#define SF_FROM_END(T, f, M, m) SF_SAME(sizeof(T) - SF_AT(T, f), sizeof(M) - SF_AT(M, m))
#ifdef SF_STABLE_ABI
#define SF_LAYOUT(T, M)
#define SF_INNER SF_FLEXIBLE
#define SF_RESERVED(T, f, M, m)
#define SF_COUNT(name, T, value)
#else
#define SF_LAYOUT(T, M) SF_SAME(sizeof(T), sizeof(M)) SF_SAME(_Alignof(T), _Alignof(M))
#define SF_INNER SF_FIELD
#define SF_RESERVED SF_FIELD
#define SF_COUNT SF_CONSTANT
#endif
#if defined __GNUC__ || defined __clang__
#pragma GCC diagnostic error "-Wint-conversion"
#define SF_ALIAS(name, M) SF_SAME(sizeof(name), sizeof(M)) SF_SAME_KIND(*(name *)0, *(__typeof__(M) *)0)
#else
/* Microsoft's compiler. An alignment that it is not told about fails the checks, and passes none. */
#include <stddef.h>
#pragma warning(error : 4020 4022 4024 4047)
#define SF_ALIAS(name, M) SF_SAME(sizeof(name), sizeof(M))
#define __builtin_offsetof offsetof
#define __attribute__(list)
#define __SIZE_TYPE__ size_t
#define __PTRDIFF_TYPE__ ptrdiff_t
#endif
