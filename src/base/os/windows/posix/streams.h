// Streams for writing. The C library's cannot write to memory or to a function, have no line
// buffering, and garble UTF-8 on a console, so FILE is a type of our own.
#pragma once

#undef stdout
#undef stderr
#undef fileno

#define FILE struct posix_stream
#define stdout (&posix_standard_output)
#define stderr (&posix_standard_error)

#define fclose posix_fclose
#define fdopen posix_fdopen
#define ferror posix_ferror
#define fflush posix_fflush
#define fileno posix_fileno
#define fopen posix_fopen
#define fprintf posix_fprintf
#define fputc posix_fputc
#define fputs posix_fputs
#define fputs_unlocked posix_fputs_unlocked
#define fwrite posix_fwrite
#define fwrite_unlocked posix_fwrite_unlocked
#define putc posix_fputc
#define putc_unlocked posix_putc_unlocked
#define putchar posix_putchar
#define puts posix_puts
#define setvbuf posix_setvbuf
#define vfprintf posix_vfprintf

// The word also names a style in format attributes, where gcc takes `printf` for Microsoft's style.
#ifdef __clang__
#define printf(...) posix_printf(__VA_ARGS__)
#else
#define printf gnu_printf
#endif

FILE;
extern FILE posix_standard_output, posix_standard_error;

typedef struct {
    ssize_t (*write)(void *cookie, const char *data, size_t size);
} cookie_io_functions_t;

// The mode starts with "w" or "a".
FILE *fopen(const char *path, const char *mode);
FILE *fdopen(int fd, const char *mode);
FILE *fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions);
FILE *open_memstream(char **text, size_t *length);
int fclose(FILE *stream);

// The stream always has a buffer of its own.
int setvbuf(FILE *stream, const char *buffer, int mode, size_t size);
int fflush(FILE *stream);
int ferror(FILE *stream);
int fileno(FILE *stream);
void flockfile(FILE *stream);
void funlockfile(FILE *stream);

size_t fwrite(const void *items, size_t item_size, size_t count, FILE *stream);
int fputs(const char *text, FILE *stream);
int fputc(int character, FILE *stream);
int puts(const char *line);
int putchar(int character);
size_t fwrite_unlocked(const void *items, size_t item_size, size_t count, FILE *stream);
int fputs_unlocked(const char *text, FILE *stream);
int putc_unlocked(int character, FILE *stream);

__attribute__((format(printf, 2, 0))) int vfprintf(FILE *stream, const char *format, va_list list);
__attribute__((format(printf, 2, 3))) int fprintf(FILE *stream, const char *format, ...);
__attribute__((format(printf, 1, 2))) int printf(const char *format, ...);
