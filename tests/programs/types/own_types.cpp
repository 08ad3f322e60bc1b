// As own_types.c, for the standard library. A type that ends in `*` is a prefix or, with a `*` at
// its start too, a part: the libraries call their nodes differently.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

static void expect(const void *block, const char *type, const char *way) {
    printf("%p\t%s\t%s\n", block, type, way);
}

static std::string text(char letter) {
    return std::string(60, letter);
}

namespace app {

struct Item {
    std::string name = text('n');
};
struct Shape {
    virtual ~Shape() = default;
};
struct Circle : Shape {
    std::vector<double> radii{1, 2, 3};
};
struct Base {
    long id[3];
};
struct Derived : Base {
    long extra[3];
};
struct Apple {
    long seeds[13];
};
struct Folder {
    std::vector<std::unique_ptr<Folder>> children;
};
struct Parent;
struct Child {
    std::shared_ptr<Parent> parent;
};
struct Parent {
    std::map<int, std::shared_ptr<Child>> children;
    std::function<void()> on_change;
    std::shared_ptr<Parent> self;
};

struct World {
    std::vector<Item> vector;
    std::deque<Item> deque;
    std::list<Item> list;
    std::forward_list<Item> forward_list;
    std::map<std::string, Item> map;
    std::set<std::string> set;
    std::unordered_map<int, std::shared_ptr<Item>> table;
    std::array<std::unique_ptr<Item>, 3> array;
    std::unique_ptr<Shape> shape;
    std::unique_ptr<Item[]> items;
    std::shared_ptr<std::vector<Item>> shared;
    std::optional<Item> optional;
    std::variant<Apple *, std::string> variant;
    std::function<size_t()> callback;
    Folder folders;

    Base *base;
    std::vector<Apple *> popped;
    std::optional<Apple *> reset;
    void *pears[2];
};

} // namespace app

using namespace app;

World *world;
static void *(*volatile allocate)(size_t, size_t) = calloc;

[[gnu::noinline]] static void fill(World &w) {
    w.vector.resize(5);
    expect(w.vector.data(), "app::Item[]", "world->vector");
    expect(w.vector[3].name.data(), "char[]", "world->vector[3].name");
    w.deque.resize(400);
    w.deque.erase(w.deque.begin(), w.deque.begin() + 190);
    expect(w.deque.front().name.data(), "char[]", "world->deque[…].name");
    expect(w.deque.back().name.data(), "char[]", "world->deque[…].name");
    w.list.resize(9);
    expect(&*std::next(w.list.begin(), 4), "*node<app::Item*", "world->list");
    expect(std::next(w.list.begin(), 4)->name.data(), "char[]", "world->list[…].name");
    w.forward_list.resize(9);
    expect(std::next(w.forward_list.begin(), 8)->name.data(), "char[]",
           "world->forward_list[…].name");
    for (char letter = 'a'; letter < 'z'; letter++) {
        w.map[text(letter)];
        w.set.insert(text(letter));
        w.table[letter] = std::make_shared<Item>();
    }
    expect(w.map[text('f')].name.data(), "char[]", "world->map[…].name");
    expect(w.map.find(text('f'))->first.data(), "char[]", "world->map.keys[…]");
    expect(w.set.find(text('f'))->data(), "char[]", "world->set[…]");
    expect(w.table['f'].get(), "app::Item", "world->table[…]");
    expect(w.table['f']->name.data(), "char[]", "world->table[…]->name");
    w.array[1] = std::make_unique<Item>();
    expect(w.array[1].get(), "app::Item", "world->array[1]");
    w.shape = std::make_unique<Circle>();
    expect(w.shape.get(), "app::Circle", "world->shape");
    expect(static_cast<Circle &>(*w.shape).radii.data(), "double[]", "world->shape->radii");
    w.items.reset(new Item[3]);
    expect(w.items[2].name.data(), "char[]", "world->items[2].name");
    w.shared = std::make_shared<std::vector<Item>>(2);
    expect((*w.shared)[1].name.data(), "char[]", "(*world->shared)[1].name");
    expect(w.optional.emplace().name.data(), "char[]", "world->optional.name");
    expect(w.variant.emplace<1>(text('v')).data(), "char[]", "world->variant");
    std::string captured = text('c');
    expect(captured.data(), "char[]", "world->callback.kept");
    w.callback = [kept = std::move(captured)] { return kept.size(); };

    Folder *folder = &w.folders;
    for (int depth = 0; depth < 5; depth++)
        folder = folder->children.emplace_back(std::make_unique<Folder>()).get();
    expect(folder, "app::Folder", "-");
}

[[gnu::noinline]] static void mislead(World &w) {
    w.base = static_cast<Derived *>(allocate(1, sizeof(Derived)));
    expect(w.base, "?", "world->base -> mislead");
    // What is left of an `Apple *` still points to a block that is no Apple.
    expect(w.pears[0] = allocate(1, sizeof(Apple)), "?", "world->pears[0] -> mislead");
    w.popped.push_back(static_cast<Apple *>(w.pears[0]));
    expect(w.pears[1] = allocate(1, sizeof(Apple)), "?", "-");
    w.reset = static_cast<Apple *>(w.pears[1]);
    w.popped.pop_back();
    w.reset.reset();
}

[[gnu::noinline]] static void leak_cycles() {
    for (int i = 0; i < 3; i++) {
        auto parent = std::make_shared<Parent>();
        (parent->children[i] = std::make_shared<Child>())->parent = parent;
    }
    auto parent = std::make_shared<Parent>();
    parent->on_change = [parent, note = text('x')] {};
    auto alone = std::make_shared<Parent>();
    alone->self = alone;
    // A container that is lost by itself is no cycle, though its nodes point back to it.
    std::list<int> *list = new std::list<int>(4);
    expect(list, "-", "-");
}

[[gnu::noinline]] static void wipe_stack() {
    volatile char room[16384];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

int main() {
    world = new World();
    expect(world, "app::World", "world");
    leak_cycles();
    fill(*world);
    mislead(*world);
    wipe_stack();
    puts("ready");
    fflush(stdout);
    getchar();
}
