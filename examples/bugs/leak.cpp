// A shop that loses the orders that it rejects. docs/guide.md finds the leak.
#include <cstdio>
#include <map>
#include <string>
#include <vector>

struct Order {
    std::string customer;
    std::vector<int> items;
};

struct Shop {
    std::map<int, Order *> orders;
};

Shop *shop;

static bool accept(int number) {
    Order *order = new Order{.customer = "guest", .items = {}};
    order->items.resize(100);
    if (number % 10 == 0)
        return false; // Nobody deletes the order.
    shop->orders[number] = order;
    return true;
}

int main() {
    shop = new Shop;
    int accepted = 0;
    for (int number = 1; number <= 1000; number++)
        accepted += accept(number);
    std::printf("Accepted %d orders.\n", accepted);
}
