#include "runtime/linux/libc_descriptor.h"

#include "runtime/linux/modules/loader.h"

struct glibc_descriptor_layout libc_descriptor_layout(void) {
    const struct link_map *first = loader_first_module();
    const uint32_t *size_bytes = loader_find(first, GLIBC_DESCRIPTOR_SIZE_SYMBOL).address;
    const struct glibc_member_description *tid =
        loader_find(first, GLIBC_DESCRIPTOR_TID_SYMBOL).address;
    const struct glibc_member_description *state =
        loader_find(first, GLIBC_DESCRIPTOR_STATE_SYMBOL).address;
    if (!size_bytes || !tid || !state)
        return (struct glibc_descriptor_layout){0};
    return (struct glibc_descriptor_layout){
        .size_bytes = *size_bytes, .tid_offset = tid->offset, .state_offset = state->offset};
}
