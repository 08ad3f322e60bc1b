#include "ingest/stream_reader.h"

#include <inttypes.h>
#include <stdio.h>

void stream_reader_cleanup(struct stream_reader **reader) {
    if (*reader)
        (*reader)->destroy(*reader);
}

void stream_reader_set_flaw(struct stream_reader *reader, uint64_t offset, const char *what) {
    snprintf(reader->flaw, sizeof reader->flaw,
             "the recording is damaged at byte %" PRIu64 " (%s); all before that was kept", offset,
             what);
    reader->is_over = true;
}

void stream_reader_note_end_time(struct stream_reader *reader) {
    struct builder *builder = &reader->builder;
    uint64_t end_ns = builder->span.now_ns + reader->silence_ns;
    catalog_set_property(builder->catalog, PROPERTY_END_TIME,
                         end_ns - end_ns % builder->source.tick_ns, NULL);
}

bool stream_reader_finish(struct stream_reader *reader, size_t bytes_left, struct error *err) {
    if (!reader->is_over && !reader->stop_reason && bytes_left)
        snprintf(reader->flaw, sizeof reader->flaw,
                 "the recording is cut short after byte %" PRIu64 "; its complete events were kept",
                 reader->offset);
    reader->end(reader);
    if (!reader->builder.catalog->properties[PROPERTY_ENDING].number)
        stream_reader_note_end_time(reader);
    if (*reader->flaw) {
        builder_add_lack(&reader->builder, LACK_DAMAGED, reader->flaw);
        catalog_set_property(reader->builder.catalog, PROPERTY_ENDING, ENDING_UNKNOWN, NULL);
    } else if (reader->stop_reason &&
               !reader->builder.catalog->properties[PROPERTY_ENDING].number) {
        catalog_set_property(reader->builder.catalog, PROPERTY_ENDING, ENDING_STOPPED,
                             reader->stop_reason);
    }
    return builder_finish(&reader->builder, err);
}

void stream_reader_settle(struct stream_reader *reader) {
    if (!reader->is_over)
        reader->feed(reader, (struct cursor){.position = (const uint8_t *)"", .left = 0});
}

bool stream_reader_mark(struct stream_reader *reader, const char *label, struct error *err) {
    stream_reader_settle(reader);
    intake_mark(reader->intake, label);
    return builder_flush(&reader->builder, err);
}
