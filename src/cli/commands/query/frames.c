// `memtrace frames`.
#include "engine/queries/time/frames.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/blocks.h"
#include "cli/text/terminal.h"

#include <inttypes.h>

enum { TEXT_FRAMES = 15 };

static void print_table(const struct view *view, const game_frame_list *frames,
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
    terminal_put_text(stdout, view->trace->path, 0);
    printf(" --allocated frame:%" PRIu64 "..", first->number);
    if (first->time_ns + first->duration_ns < view->trace->end_ns)
        printf("frame:%" PRIu64, first->number + 1);
    putchar('\n');
}

static bool print_frames(const struct answer *answer, struct error *err) {
    (void)err;
    const struct frames_answer *found = answer->data;
    if (found->frames.count)
        print_table(answer->view, &found->frames, found->shown);
    else
        terminal_print_heading("No frames: a program begins each by calling memtrace_frame()");
    return true;
}

bool command_frames(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){
                   .query = &FRAMES_QUERY, .print_text = print_frames, .text_top = TEXT_FRAMES},
               err);
}
