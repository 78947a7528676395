// The little of Microsoft's C and C++ headers that CUDA's own headers and the demo's kernels use.
// Each standard header of the stand-in toolset includes this one.
#pragma once

#define _CRTIMP
#define _ACRTIMP
#define __CRTDECL __cdecl
#define NULL 0
#define SIZE_MAX 0xffffffffffffffffull
#define UINT64_MAX SIZE_MAX
#define stdout __acrt_iob_func(1)

typedef unsigned long long size_t;
typedef unsigned long long uintptr_t;
typedef unsigned long long uint64_t;
typedef long long ptrdiff_t;
typedef long long int64_t;
typedef unsigned uint32_t;
typedef int int32_t;
typedef long clock_t;

#ifdef __cplusplus
extern "C" {
int __cdecl printf(const char *, ...);
void *__cdecl __acrt_iob_func(unsigned);
int __cdecl fflush(void *);
void __cdecl exit(int);
int __cdecl atexit(void (*)(void));
char *__cdecl strncpy(char *, const char *, size_t);
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
unsigned short __cdecl _byteswap_ushort(unsigned short);
unsigned long __cdecl _byteswap_ulong(unsigned long);
unsigned long long __cdecl _byteswap_uint64(unsigned long long);
}

template <class T> bool isinf(T) throw();
template <class T> bool isnan(T) throw();
template <class T> bool isfinite(T) throw();
inline void *__cdecl operator new(size_t, void *place) noexcept { return place; }

namespace std {
enum class align_val_t : size_t {};
template <bool, class T> struct enable_if { using type = T; };
template <bool Holds, class T> using enable_if_t = typename enable_if<Holds, T>::type;
template <class> constexpr bool is_arithmetic_v = true;
template <class, class> using _Common_float_type_t = double;
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T &> { using type = T; };
template <class T> constexpr T &&forward(typename remove_reference<T>::type &value) noexcept {
    return static_cast<T &&>(value);
}
}
#endif
