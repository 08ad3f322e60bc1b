// A program for the legacy MemTrace that connects: by `-memtrace HOST`, or from a file to HOST
// PORT.
#include "MemTrace.h"
#include "MemTraceInit.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    MemTrace::HeapId heap = MemTrace::HeapCreate("Main");
    MemTrace::HeapAllocate(heap, (void *)0x1000, 1);
    if (argv[1][0] != '-')
        MemTrace::InitSocket(argv[1], atoi(argv[2]));
    MemTrace::HeapAllocate(heap, (void *)0x2000, 2);
    char ip[128];
    int port;
    return argc == 3 && MemTrace::GetSocketData(ip, &port) ? 0 : 1;
}
