// Operators that bypass malloc. The C++ library builds the other forms on these.
#include <cstddef>
#include <new>

extern "C" void *bump_take(size_t alignment, size_t size);

void *operator new(size_t size, std::align_val_t alignment) {
    void *block = bump_take(static_cast<size_t>(alignment), size);
    return block ? block : throw std::bad_alloc();
}

void *operator new(size_t size) {
    void *block = bump_take(1, size);
    return block ? block : throw std::bad_alloc();
}

void *operator new[](size_t size) {
    return operator new(size);
}

void operator delete(void *) noexcept {}

void operator delete(void *, std::align_val_t) noexcept {}

void operator delete(void *block, size_t) noexcept {
    operator delete(block);
}
