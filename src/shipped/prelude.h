/* The macros that a set's checks call. T and f are a record and its field in the headers, and M and m
   are the same as the set restates them. prove/types.rs reads the same lines, and compares the types. */
#define SF_SAME(a, b) _Static_assert((a) == (b), "");
#define SF_SIZE(T, f) sizeof(((T *)0)->f)
#define SF_AT(T, f) __builtin_offsetof(T, f)
#define SF_CONSTANT(name, T, value) SF_SAME((T)(name), (T)(value)) \
    SF_SAME((T)(name) == (name) || sizeof(name) <= sizeof(T), 1)
#define SF_ALIAS(name, M) SF_SAME(sizeof(name), sizeof(M))
#define SF_STATIC SF_ALIAS
#define SF_FLEXIBLE(T, f, M, m) SF_SAME(SF_AT(T, f), SF_AT(M, m))
#define SF_FIELD(T, f, M, m) SF_FLEXIBLE(T, f, M, m) SF_SAME(SF_SIZE(T, f), SF_SIZE(M, m))
#define SF_FROM_END(T, f, M, m) SF_SAME(sizeof(T) - SF_AT(T, f), sizeof(M) - SF_AT(M, m))
#define SF_CALL(name, arguments) SF_SAME(sizeof((name) arguments, 0), sizeof(int))
#define SF_MACRO(name, arguments) SF_SAME(sizeof(name arguments, 0), sizeof(int))
#define SF_RETURNS(name, arguments, M) SF_SAME(sizeof((name) arguments), sizeof(M))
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

/* These say more than the compiler needs to know. A pointee may be a type that the headers lack. */
#define SF_POINTER(...) void *
#define SF_ENUM(integer) integer
#define SF_OPAQUE(T) T
#define SF_POINTER_ALIAS(name, M)
#define SF_BITS(T, f, M, m, first, width, number) SF_SAME(sizeof(!((T *)0)->f), sizeof(int))

/* What kind of number a type is. Rust has one of no kind, such as a long double, as an integer of 128
   bits. Before Visual Studio 17.14, one _Generic cannot have both char and signed char. */
enum { SF_NO_KIND, SF_TRUTH, SF_REAL, SF_SIGNED, SF_UNSIGNED };
#ifdef __SIZEOF_INT128__
#define SF_WIDEST __int128: SF_SIGNED,
#else
#define SF_WIDEST
#endif
#define SF_KIND(T) _Generic(*(T *)0, _Bool: SF_TRUTH, float: SF_REAL, double: SF_REAL, SF_WIDEST \
    signed char: SF_SIGNED, short: SF_SIGNED, int: SF_SIGNED, long: SF_SIGNED, long long: SF_SIGNED, \
    unsigned char: SF_UNSIGNED, unsigned short: SF_UNSIGNED, unsigned: SF_UNSIGNED, \
    unsigned long: SF_UNSIGNED, unsigned long long: SF_UNSIGNED, \
    default: _Generic(*(T *)0, char: ((char)-1 < 0 ? SF_SIGNED : SF_UNSIGNED), \
        long double: (sizeof(long double) == sizeof(double) ? SF_REAL : SF_NO_KIND), default: SF_NO_KIND))

/* prove/types.rs asks these of each pair of numbers, with the headers' as T and the set's as M. */
#define SF_SAME_NUMBER(T, M) SF_ALIAS(T, M) SF_SAME(SF_KIND(T), SF_KIND(M))
#define SF_SAME_SIGN(T, M) SF_SAME(SF_KIND(T) == SF_SIGNED, SF_KIND(M) == SF_SIGNED)
#define SF_INTEGERS(T, M) SF_ALIAS(T, M) SF_SAME(SF_KIND(T) >= SF_SIGNED && SF_KIND(M) >= SF_SIGNED, 1)
#ifdef _MSC_VER
/* Here every enum is signed, so its sign tells nothing. Elsewhere it tells of a negative enumerator. */
#define SF_HOLDS_ENUM SF_INTEGERS
#define SF_UNNAMED_ENUM(is_signed) int
#else
#define SF_UNNAMED_ENUM(is_signed) __typeof__(__builtin_choose_expr(is_signed, 0, 0u))
#define SF_HOLDS_ENUM(T, M) SF_INTEGERS(T, M) SF_SAME(SF_KIND(T) == SF_SIGNED && SF_KIND(M) == SF_UNSIGNED, 0)
#endif

#if defined __GNUC__ || defined __clang__
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#else
/* Microsoft's compiler. An alignment that it is not told about fails the checks, and passes none. */
#include <stddef.h>
#pragma warning(error : 4013 4020 4022 4024 4047)
#define __builtin_offsetof offsetof
#define __attribute__(list)
#define __SIZE_TYPE__ size_t
#define __PTRDIFF_TYPE__ ptrdiff_t
#endif
