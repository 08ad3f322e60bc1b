// The numbers of the fields are those of parquet.thrift.
#include "export/parquet/parquet_file.h"

#include "base/os/file.h"
#include "base/os/parallel.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_VERSION = 1, FILE_SCHEMA, FILE_ROWS, FILE_GROUPS, FILE_WRITER = 6, FILE_ORDERS };
enum { GROUP_COLUMNS = 1, GROUP_UNPACKED, GROUP_ROWS, GROUP_OFFSET = 5, GROUP_PACKED };
enum { ROOT_NAME = 4, ROOT_CHILDREN, ORDER_OF_TYPE = 1 };

static const char MAGIC[] = "PAR1";

static bool cannot_write(const struct parquet_file *file, struct error *err) {
    error_from_errno(err, "cannot write %s", file->path);
    return error_add_hint(err, "name a directory with room with -o; the run there is unchanged");
}

static bool put(struct parquet_file *file, const void *data, size_t size, struct error *err) {
    file->file_bytes += size;
    return file_write_all(file->fd, data, size) || cannot_write(file, err);
}

bool parquet_create(struct parquet_file *file, const char *path,
                    const struct parquet_column *columns, size_t column_count, struct error *err) {
    assert(column_count <= PARQUET_MOST_COLUMNS);
    file->path = memory_copy_text(path);
    file->columns = columns;
    file->column_count = column_count;
    file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    return file->fd >= 0 ? put(file, MAGIC, strlen(MAGIC), err) : cannot_write(file, err);
}

void parquet_free(struct parquet_file *file) {
    if (file->path)
        fd_cleanup(&file->fd);
    for (size_t i = 0; i < file->column_count; i++) {
        array_free(&file->values[i]);
        parquet_chunk_free(&file->chunks[i]);
    }
    array_free(&file->groups);
    free(file->path);
}

// Each job changes only its own column.
static bool encode_column(const void *context, void *worker, size_t column, struct error *err) {
    (void)worker;
    struct parquet_file *file = (struct parquet_file *)context;
    if (parquet_chunk_encode(&file->chunks[column], &file->columns[column],
                             file->values[column].items, file->pending_rows))
        return true;
    error_set(err, "the texts of the column %s take over 1 GiB in one row group",
              file->columns[column].name);
    return error_add_hint(err, "narrow the export with a filter, or with --from and --to");
}

static bool do_nothing_more(void *context, void *worker, size_t column, struct error *err) {
    (void)context, (void)worker, (void)column, (void)err;
    return true;
}

static void free_nothing(void *worker) {
    (void)worker;
}

static bool write_group(struct parquet_file *file, struct error *err) {
    if (!parallel_run(&(struct parallel_work){.job_count = file->column_count,
                                              .context = file,
                                              .worker_bytes = 1,
                                              .prepare = encode_column,
                                              .consume = do_nothing_more,
                                              .free_worker = free_nothing},
                      err))
        return false;
    uint64_t start = file->file_bytes, unpacked_bytes = 0;
    struct thrift thrift = {.out = &file->groups};
    thrift_begin_struct(&thrift, 0);
    thrift_list(&thrift, GROUP_COLUMNS, THRIFT_STRUCT, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        const struct parquet_chunk *chunk = &file->chunks[i];
        parquet_chunk_describe(chunk, &thrift, file->file_bytes);
        unpacked_bytes += chunk->unpacked_bytes;
        if (!put(file, chunk->pages.items, chunk->pages.count, err))
            return false;
    }
    thrift_i64(&thrift, GROUP_UNPACKED, unpacked_bytes);
    thrift_i64(&thrift, GROUP_ROWS, file->pending_rows);
    thrift_i64(&thrift, GROUP_OFFSET, start);
    thrift_i64(&thrift, GROUP_PACKED, file->file_bytes - start);
    thrift_end_struct(&thrift);
    file->group_count++;
    file->rows += file->pending_rows;
    file->pending_rows = 0;
    return true;
}

size_t parquet_reserve(struct parquet_file *file, size_t wanted) {
    wanted = min_u64(wanted, PARQUET_GROUP_ROWS - file->pending_rows);
    for (size_t i = 0; i < file->column_count; i++)
        array_reserve(&file->values[i], file->pending_rows + wanted);
    return wanted;
}

bool parquet_add_reserved(struct parquet_file *file, size_t rows, struct error *err) {
    file->pending_rows += rows;
    return file->pending_rows < PARQUET_GROUP_ROWS || write_group(file, err);
}

bool parquet_add_row(struct parquet_file *file, const uint64_t *values, struct error *err) {
    parquet_reserve(file, 1);
    for (size_t i = 0; i < file->column_count; i++)
        *parquet_room(file, i) = values[i];
    return parquet_add_reserved(file, 1, err);
}

static void describe_file(const struct parquet_file *file, byte_array *footer) {
    struct thrift thrift = {.out = footer};
    thrift_begin_struct(&thrift, 0);
    thrift_i32(&thrift, FILE_VERSION, 1);
    thrift_list(&thrift, FILE_SCHEMA, THRIFT_STRUCT, 1 + file->column_count);
    thrift_begin_struct(&thrift, 0);
    thrift_text(&thrift, ROOT_NAME, "schema");
    thrift_i32(&thrift, ROOT_CHILDREN, file->column_count);
    thrift_end_struct(&thrift);
    for (size_t i = 0; i < file->column_count; i++)
        parquet_column_describe(&file->columns[i], &thrift);
    thrift_i64(&thrift, FILE_ROWS, file->rows);
    thrift_list(&thrift, FILE_GROUPS, THRIFT_STRUCT, file->group_count);
    bytes_append(footer, file->groups.items, file->groups.count);
    // Java readers trust statistics only from a writer whose name they can parse.
    thrift_text(&thrift, FILE_WRITER, "memtrace version " MEMTRACE_VERSION " (build none)");
    thrift_list(&thrift, FILE_ORDERS, THRIFT_STRUCT, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        thrift_begin_struct(&thrift, 0);
        thrift_begin_struct(&thrift, ORDER_OF_TYPE);
        thrift_end_struct(&thrift);
        thrift_end_struct(&thrift);
    }
    thrift_end_struct(&thrift);
}

bool parquet_close(struct parquet_file *file, struct error *err) {
    if (file->pending_rows && !write_group(file, err))
        return false;
    CLEANUP(array_cleanup) byte_array footer = {0};
    describe_file(file, &footer);
    bytes_append_fixed(&footer, footer.count, sizeof(uint32_t));
    bytes_append(&footer, MAGIC, strlen(MAGIC));
    if (!put(file, footer.items, footer.count, err))
        return false;
    int fd = file->fd;
    file->fd = -1;
    return close(fd) == 0 || cannot_write(file, err);
}
