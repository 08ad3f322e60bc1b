// Exits with so many blocks live, in standard containers, for a snapshot to give types to.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Record {
    std::string name;
    std::vector<double> values;
    std::map<int, std::string> notes;
};

enum { BLOCKS_PER_RECORD = 6 };

std::unordered_map<long, std::shared_ptr<Record>> *records;

int main(int argc, char **argv) {
    long blocks = argc == 2 ? strtol(argv[1], nullptr, 10) : 0;
    if (blocks <= 0) {
        fputs("usage: typed_heap BLOCKS\n", stderr);
        return 2;
    }
    records = new std::unordered_map<long, std::shared_ptr<Record>>;
    for (long i = 0; i < blocks / BLOCKS_PER_RECORD; i++) {
        auto record = (*records)[i] = std::make_shared<Record>();
        record->name.assign(30, 'n');
        record->values.assign(4, 1.0);
        record->notes[0].assign(40, 't');
    }
}
