// `memtrace trim`.
#include "trace/write/trim.h"
#include "base/text/units.h"
#include "cli/commands/file/group.h"
#include "cli/query.h"
#include "cli/text/terminal.h"

#include <signal.h>

bool command_trim(struct query *query, struct error *err) {
    const struct arguments *arguments = query->arguments;
    const char *path = arguments_text(arguments, OPTION_OUTPUT, NULL);
    if (!path) {
        error_usage(err, "`memtrace trim` needs a file to write");
        return error_add_hint(err, "add -o FILE");
    }
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    struct moment from, to;
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    if (!query_moment(query, arguments->operands.items[1], &from, err) ||
        !query_moment(query, arguments->operands.items[2], &to, err) ||
        !output_file_check_differs(path, query->input_fd, err) ||
        !output_file_open(&file, path, err) || !trim_trace(query->trace, from, to, &file, err))
        return false;
    if (!arguments_has(arguments, OPTION_QUIET)) {
        fprintf(stderr, "memtrace: wrote %s to %s as ", format_seconds(from.time_ns).text,
                format_seconds(to.time_ns).text);
        terminal_put_text(stderr, path, 0);
        fputc('\n', stderr);
    }
    return true;
}
