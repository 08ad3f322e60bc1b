// A cache that gains 100 sessions for each line of input, beside things that stay as they are.
#include "common.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace game {
struct Entity {
    virtual ~Entity() = default;
};

struct Session : Entity {
    std::vector<char> history = std::vector<char>(1000);
};

template <typename T> struct Box : Entity { T value{}; };

// Never destroyed, so that they are there at the end.
auto &session_cache = *new std::map<int, std::unique_ptr<Session>>;
Entity *settings = new Box<int>;
Session *none_yet = new Session[opaque(0)];
} // namespace game

int main() {
    do {
        game::Session *last = nullptr;
        for (int i = 0; i < 100; i++)
            game::session_cache[game::session_cache.size()].reset(last = new game::Session);
        say("%p %p", static_cast<void *>(last->history.data()),
            static_cast<void *>(game::settings));
    } while (wait_for_line());
}
