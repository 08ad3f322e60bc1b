// A toy interpreter that makes calls at random, some through C. For each block it prints the
// size, which no other block has, and the stack that the block should have, innermost first.
//
// Arguments: a seed, the count of blocks, and the greatest depth. A depth below 0 is reached at
// once.
#include <memtrace/memtrace.h>
#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 60, MOST_DEPTH = 2000 };

static struct frame {
    char name[8];
    unsigned line;
    const void *return_address; // Of run_natively(), if this is the first frame that it runs.
} frames[MOST_DEPTH];
static volatile int depth;
static int most_depth, blocks_left, is_walking;
static unsigned random_state;
static memtrace_heap heap;

static unsigned below(unsigned limit) {
    random_state = random_state * 1103515245u + 12345u;
    return (random_state >> 16) % limit;
}

static const void *volatile block_return_address;

static void walk(memtrace_script_stack *stack) {
    if (!is_walking)
        return;
    memtrace_script_add_native(stack, block_return_address);
    for (int i = depth; i-- > 0;) {
        if (!memtrace_script_add_frame(stack, "Toy", frames[i].name, "game.toy", frames[i].line))
            return;
        if (frames[i].return_address)
            memtrace_script_add_native(stack, frames[i].return_address);
    }
}

__attribute__((noinline)) static void make_block(void) {
    block_return_address = __builtin_return_address(0);
    int size = blocks_left--;
    is_walking = below(8) != 0;
    memtrace_allocate_at(heap, (uint64_t)size << 16, (uint64_t)size);
    printf("%d make_block", size);
    for (int i = depth; i-- > 0;) {
        if (is_walking)
            printf(" %s:%u", frames[i].name, frames[i].line);
        if (frames[i].return_address)
            printf(" run_natively");
    }
    printf(" main\n");
    is_walking = 0;
}

static void push(const void *return_address) {
    frames[depth] = (struct frame){.line = 1 + below(3), .return_address = return_address};
    snprintf(frames[depth].name, sizeof frames[depth].name, "f%u", below(FUNCTIONS));
    depth++;
}

__attribute__((noinline)) static void run_natively(void) {
    int outer_depth = depth;
    push(__builtin_return_address(0));
    while (depth < -most_depth)
        push(NULL);
    while (blocks_left > 0 && depth > outer_depth) {
        unsigned choice = below(10);
        if (choice < 2 && depth < most_depth)
            push(NULL);
        else if (choice == 2 && depth < most_depth)
            run_natively();
        else if (choice == 3 || choice == 4)
            depth--;
        else if (choice == 5)
            frames[depth - 1].line = 1 + below(3);
        else
            make_block();
    }
    depth = outer_depth;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    random_state = (unsigned)atoi(argv[1]);
    blocks_left = atoi(argv[2]);
    most_depth = atoi(argv[3]);
    memtrace_script_set_walker(walk);
    heap = memtrace_heap_create("toy", MEMTRACE_PARENT_NONE, MEMTRACE_HEAP_OFFSETS);
    const char *path = getenv("RECORD_TO");
    // The second recording knows no function that the first was told of.
    if (path && !memtrace_start_file(path, 0)) {
        push(NULL);
        is_walking = 1;
        memtrace_allocate_at(heap, 0, 1);
        is_walking = depth = 0;
        random_state = (unsigned)atoi(argv[1]);
        if (memtrace_shutdown() || memtrace_start_file(path, 0))
            return 1;
    }
    while (blocks_left > 0)
        run_natively();
    return memtrace_shutdown();
}
