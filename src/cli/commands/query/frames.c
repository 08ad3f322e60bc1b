// `memtrace frames`.
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/text/blocks.h"
#include "cli/text/terminal.h"
#include "engine/json/answers.h"

#include <inttypes.h>

enum { TEXT_FRAMES = 15 };

static void print_frames(const struct query *query, const game_frame_list *frames,
                         struct interval shown) {
    struct amount total = {0};
    size_t quiet = 0;
    array_each (frame, frames) {
        total.bytes += frame->made.bytes;
        total.count += frame->made.count;
        quiet += frame->made.count == 0;
    }
    terminal_print_heading("%s frame%s made %s in %s block%s; %s made none",
                           format_count(frames->count).text, plural(frames->count),
                           format_size(total.bytes).text, format_count(total.count).text,
                           plural(total.count), format_count(quiet).text);
    printf("%s%10s %14s %10s %11s %12s%s\n", terminal_style(stdout, STYLE_DIM), "frame", "at",
           "lasted", "bytes", "blocks", terminal_style(stdout, STYLE_PLAIN));
    for (const struct game_frame *frame = frames->items + shown.from;
         frame < frames->items + shown.to; frame++)
        printf("%10" PRIu64 " %14s %10s %11s %12s\n", frame->number,
               format_seconds(frame->time_ns).text, format_duration(frame->duration_ns).text,
               format_size(frame->made.bytes).text, format_count(frame->made.count).text);
    text_print_left_out(frames->count, shown.to);
    const struct game_frame *first = frames->items;
    printf("For one frame's stacks: memtrace allocations ");
    terminal_put_text(stdout, query->trace->path, 0);
    printf(" --allocated frame:%" PRIu64 "..", first->number);
    if (first->time_ns + first->duration_ns < query->trace->end_ns)
        printf("frame:%" PRIu64, first->number + 1);
    putchar('\n');
}

bool command_frames(struct query *query, struct error *err) {
    static const char *const orders[] = {[GAME_FRAMES_BY_BYTES] = "bytes",
                                         [GAME_FRAMES_BY_COUNT] = "count",
                                         [GAME_FRAMES_BY_TIME] = "time",
                                         NULL};
    size_t order = GAME_FRAMES_BY_BYTES;
    CLEANUP(array_cleanup) game_frame_list frames = {0};
    if (!arguments_choice(query->arguments, OPTION_SORT_FRAMES, orders, &order, err) ||
        !game_frame_list_make(&frames, query->trace, &query->filters.selection,
                              (enum game_frame_order)order, err))
        return false;
    uint64_t top = query_top(query, TEXT_FRAMES);
    size_t first = min_u64(query->skip, frames.count);
    struct interval shown = {first,
                             top ? first + min_u64(top, frames.count - first) : frames.count};
    if (query->is_json)
        json_frames(&query->json, NULL, &frames, shown);
    else if (frames.count)
        print_frames(query, &frames, shown);
    else
        terminal_print_heading("No frames: a program begins each by calling memtrace_frame()");
    return true;
}
