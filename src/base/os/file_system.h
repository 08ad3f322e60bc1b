// What the shells and the writers do with files that each system does in its own way. Those that
// can fail set errno.
#pragma once

#include "base/common.h"

bool path_is_absolute(const char *path);
// Whether merely looking at it would call another machine, and show that the user's credentials.
bool path_is_remote(const char *path);
// Whether a file in a directory may have this name. It has no slash and no control character.
bool file_name_is_allowed(const char *name);
// The characters that no such name has, beside those.
extern const char FILE_NAME_FORBIDDEN[];

// Threads may do this and file_read_at() at once.
bool file_write_at(int fd, const void *data, size_t size, uint64_t offset);
// For reading, with an offset of its own, unlike a duplicate. The file need not have a name.
int file_open_again(int fd);
// Where the open file is now, or NULL. The caller frees it.
char *file_present_path(int fd);

// A file that is gone once it is closed, for reading and writing.
int file_create_nameless(const char *directory);
// The same, but -1 if the directory is itself in memory.
int file_create_nameless_on_disk(const char *directory);
// A file to write that is gone once it is closed, unless file_name_draft() has given it a name in
// that directory. Not every file system has these.
int file_create_draft(const char *directory);
bool file_name_draft(int fd, const char *path);

// Fails with EEXIST rather than replace a file.
bool file_rename_to_unused(const char *path, const char *new_path);
// In one step. Where that cannot be done, it fails with EINVAL or ENOSYS.
bool file_exchange(const char *path, const char *other_path);

// Waits for the others that have locked it. Closing the descriptor lets go. A file system without
// locks is no reason to fail. The directory may be removed meanwhile, which gives ENOENT.
int file_lock_directory(const char *path);

// Whether no other user may read or write it.
bool file_is_private(const char *path);
// As far as the file system has them.
void file_copy_permissions(const char *from_path, int to_fd);

// What this user may still write on the file's disk.
bool file_free_bytes(int fd, uint64_t *free_bytes);
// The most that this process may put into one file.
uint64_t file_size_limit_bytes(void);
