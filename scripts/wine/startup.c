// The part of Microsoft's C runtime that is linked into each program, and that Wine's DLLs lack.

typedef void (*Initialiser)(void);
typedef void (*TlsCallback)(void *, unsigned long, void *);

int main(int, char **);
void exit(int);
void _initterm(const Initialiser *, const Initialiser *);
int _crt_atexit(void (*)(void));

// The linker sorts sections by what follows the `$`, so each pair encloses the objects' entries.
__attribute__((section(".CRT$XCA"))) static const Initialiser first_initialiser = 0;
__attribute__((section(".CRT$XCZ"))) static const Initialiser last_initialiser = 0;
__attribute__((section(".CRT$XLA"))) static const TlsCallback before_callbacks = 0;
__attribute__((section(".CRT$XLZ"), used)) static const TlsCallback after_callbacks = 0;
__attribute__((section(".tls"))) static char first_thread_local;
__attribute__((section(".tls$ZZZ"))) static char last_thread_local;

unsigned long _tls_index;
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned long zero_fill, characteristics;
} _tls_used = {&first_thread_local, &last_thread_local, &_tls_index, &before_callbacks + 1, 0, 0};

int _fltused;
const void *type_info_table[1] __asm__("??_7type_info@@6B@");

// NVIDIA's libraries were compiled with /GS, whose checks are left out here.
unsigned long long __security_cookie;
void __security_check_cookie(void) {}
void __report_rangecheckfailure(void) { exit(3); }
int __GSHandlerCheck(void) { return 1; }

// CUDA 13.5's runtime makes its indirect calls through this pointer, with their target in rax.
__attribute__((naked)) static void call_unchecked(void) { __asm__("jmp *%rax"); }
void (*__guard_dispatch_icall_fptr)(void) = call_unchecked;

// The CUDA runtime imports this function, which Wine 8 lacks, and calls it only with a GPU.
void *__imp_CreateFileMappingNumaA;

// Microsoft's headers define `printf` in terms of this function.
int __stdio_common_vfprintf(unsigned long long, void *, const char *, void *, __builtin_va_list);
void *__acrt_iob_func(unsigned);

int printf(const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    return __stdio_common_vfprintf(0, __acrt_iob_func(1), format, 0, arguments);
}

// A DLL gets this file too, and has no `main`.
#pragma comment(linker, "/alternatename:main=exit")

int atexit(void (*function)(void)) { return _crt_atexit(function); }

// Rust asks the system for the arguments itself.
void mainCRTStartup(void) {
    _initterm(&first_initialiser, &last_initialiser);
    exit(main(0, 0));
}
