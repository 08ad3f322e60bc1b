// C++ functions with and without linkage names.
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace shapes {
namespace {
struct Hidden {
    __attribute__((always_inline)) void inlined_method(int sides) {
        std::printf("%d\n", sides);
    }
};

__attribute__((noinline)) void hidden_function(int sides) {
    Hidden().inlined_method(sides);
    std::puts("hidden");
}
} // namespace

__attribute__((noinline)) static void static_function(const char *text, long count) {
    auto inlined_lambda = [&]() __attribute__((always_inline)) {
        std::printf("%s %ld\n", text, count);
    };
    inlined_lambda();
    std::puts("static");
}

template <typename T> struct Box {
    std::map<std::string, std::vector<T>> items;

    __attribute__((noinline)) void add(const std::string &key, T item) {
        items[key].push_back(item);
    }
};
} // namespace shapes

int main(int argc, char **argv) {
    shapes::Box<int> box;
    auto real_lambda = [&](int item) __attribute__((noinline)) {
        box.add(argv[0], item);
    };
    std::function<void(int)> callback = real_lambda;
    callback(argc);
    shapes::hidden_function(argc);
    shapes::static_function(argv[0], argc);
}
