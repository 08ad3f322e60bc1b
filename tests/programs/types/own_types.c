// Prints, for each block that it keeps, its address, its type and the way to it. A type of `?` must
// stay unknown. With a way of `-`, that is not checked.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static void expect(const void *block, const char *type, const char *way) {
    printf("%p\t%s\t%s\n", block, type, way);
}

// Each call has a stack of its own, and the compiler cannot see where the block comes from.
static void *(*volatile allocate)(size_t, size_t) = calloc;

struct item {
    struct item *next;
    char *name;
    long weight;
};
struct branch {
    struct branch *left, *right;
    double key[3];
};
typedef struct {
    size_t count, capacity;
    struct point {
        double x, y;
    } * points;
} path_t;
struct message {
    size_t length;
    char text[];
};
struct header {
    int kind, flags;
};
struct apple {
    long seeds[5];
};
struct pear {
    double weights[5];
};
struct link {
    struct link *next, *previous;
};
struct task {
    struct link link;
    char *title, *owner;
};

struct store {
    struct item *items;
    struct branch *tree;
    path_t *path;
    struct message *message;
    struct item *slots[4];
    void *context;
    union {
        struct apple *apple;
        struct pear *pear;
    } fruit;
    struct header *packet;
    struct link *tasks;
    uintptr_t handle;
} * store;

struct apple *first_opinion;
struct pear *second_opinion;
double *samples;
_Thread_local struct branch *own_branch;
void *volatile sink;

static APART void fill(void) {
    for (int i = 0; i < 10; i++) {
        struct item *item = allocate(1, sizeof *item);
        *item = (struct item){.next = store->items, .name = strdup("an item")};
        store->items = item;
        if (i == 0)
            expect(item->name, "char[]", "store->items(->next)×9->name");
    }
    expect(store->items->next, "item", "store->items->next");
    store->tree = allocate(1, sizeof *store->tree);
    struct branch *branch = store->tree;
    for (int i = 0; i < 4; i++)
        branch = *(i % 2 ? &branch->right : &branch->left) = allocate(1, sizeof *branch);
    expect(branch, "branch", "store->tree(->left|->right)×4");

    expect(store->path = allocate(1, sizeof *store->path), "path_t", "store->path");
    *store->path = (path_t){.count = 2, .capacity = 7, .points = allocate(7, sizeof(struct point))};
    expect(store->path->points, "point[]", "store->path->points");
    expect(store->message = allocate(1, sizeof *store->message + 100), "message", "store->message");
    expect(store->slots[2] = allocate(1, sizeof(struct item)), "item", "store->slots[2]");
    expect(samples = allocate(100, sizeof *samples), "double[]", "samples");
    expect(own_branch = allocate(1, sizeof *own_branch), "branch", "-");
}

static APART void mislead(void) {
    expect(store->context = allocate(1, sizeof(struct apple)), "?", "store->context -> mislead");
    expect(store->fruit.pear = allocate(1, sizeof(struct pear)), "?", "store->fruit -> mislead");
    expect(store->packet = allocate(1, 512), "?", "store->packet -> mislead");
    store->handle = (uintptr_t)allocate(1, sizeof(struct item));
    expect((void *)store->handle, "?", "store->handle -> mislead");

    // Its link is half of it, and the other half looks like a link too.
    store->tasks = allocate(1, sizeof(struct task));
    ((struct task *)store->tasks)->title = strdup("a title");
    ((struct task *)store->tasks)->owner = strdup("an owner");
    expect(store->tasks, "?", "store->tasks -> mislead");

    first_opinion = allocate(1, sizeof(struct apple));
    second_opinion = (struct pear *)first_opinion;
    expect(first_opinion, "?", "-");
}

// One site, one size, and two types, of which one is kept as `void *`.
struct apple *kept_apple;
void *kept_pear;

static APART void share_a_site(void) {
    for (volatile int i = 0; i < 2; i++) {
        sink = allocate(1, sizeof(struct apple));
        if (i)
            kept_pear = sink;
        else
            kept_apple = sink;
    }
    expect(kept_apple, "apple", "kept_apple");
    expect(kept_pear, "?", "kept_pear -> share_a_site");
}

static APART void *checked(size_t size) {
    void *block = allocate(1, size);
    if (!block)
        abort();
    return block;
}

static APART void leak_a_ring(void) {
    struct item *first = checked(sizeof *first);
    struct item *second = checked(sizeof *second);
    first->next = second;
    second->next = first;
    second->name = strdup("lost");
    expect(first, "item", "-");
    expect(second->name, "char[]", "item.next->name");
}

static APART void wipe_stack(void) {
    volatile char room[16384];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

static APART void finish(void) {
    wipe_stack();
    puts("ready");
    fflush(stdout);
    getchar();
    if (!sink)
        exit(0);
}

int main(void) {
    store = allocate(1, sizeof *store);
    expect(store, "store", "store");
    fill();
    mislead();
    share_a_site();
    leak_a_ring();
    sink = NULL;
    path_t *local = allocate(1, sizeof *local);
    *local = (path_t){.capacity = 3, .points = allocate(3, sizeof(struct point))};
    expect(local->points, "point[]", "main: local->points");
    finish();
    free(local);
}
