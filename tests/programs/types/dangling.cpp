// Reads a vector's elements after they were given back to the system.
#include <vector>

struct Sample {
    double value;
};

Sample *volatile kept;

int main() {
    {
        std::vector<Sample> samples(1 << 20);
        kept = samples.data();
    }
    return static_cast<int>(kept[1000].value);
}
