// Generates a function that calls malloc, and names it in a perf map. It prints its process id.
//
// Each line of input is a command: "write TEXT" and "line TEXT" add to the map, the second with a
// newline; "rewrite" empties it; "age" dates it before the process; "allocate SIZE" calls the
// function; and any other line is echoed. In a text, @ stands for the function's address.
// The map gets its true name at the first allocation.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret
static const unsigned char CODE[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};

static void *volatile kept;

int main(void) {
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *(*generated)(size_t size, void *(*allocate)(size_t)) = memcpy(page, CODE, sizeof CODE);
    char path[64], hidden_path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    snprintf(hidden_path, sizeof hidden_path, "/tmp/perf-%d.new", (int)getpid());
    FILE *map = fopen(hidden_path, "w");
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", (int)getpid());

    static char line[32768];
    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "write ", 6) == 0 || strncmp(line, "line ", 5) == 0) {
            for (const char *c = strchr(line, ' ') + 1; *c; c++) {
                if (*c == '@')
                    fprintf(map, "%016lx", (unsigned long)page);
                else if (*c != '\n' || line[0] == 'l')
                    fputc(*c, map);
            }
            fflush(map);
        } else if (strcmp(line, "rewrite\n") == 0) {
            map = freopen(path, "w", map);
        } else if (strcmp(line, "age\n") == 0) {
            futimens(fileno(map), (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}});
        } else if (strncmp(line, "allocate ", 9) == 0) {
            rename(hidden_path, path);
            kept = generated(strtoul(line + 9, NULL, 10), malloc);
        } else {
            fputs(line, stdout);
        }
    }
    return 0;
}
