// Every block is made inside the standard library. The tests find the lines by their comments.
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace core {
struct Store {
    std::vector<char> buffer;
    std::string name;
    std::map<int, long> index;
    std::shared_ptr<long> counter;
};

Store *volatile store;
volatile bool filled;

static __attribute__((noinline)) void fill(int size) {
    store->buffer.resize(static_cast<size_t>(size)); // vector
    filled = true; // Or the call above would be a jump, which leaves no frame.
}

static __attribute__((noinline)) void fill(char letter) {
    store->name = std::string(50000, letter); // string
}
} // namespace core

int main() {
    core::store = new core::Store; // new
    core::fill(100000);
    core::fill('x');
    for (int i = 0; i < 100; i++)
        core::store->index[i] = i;                   // map
    core::store->counter = std::make_shared<long>(); // shared
}
