#include "cli/text/chart.h"

#include "cli/text/terminal.h"

enum { DEFAULT_COLUMNS = 80, WIDEST_CHART = 160, EIGHTHS = 8 };

void chart_print_row(struct chart chart, size_t row) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    fputs(terminal_style(stdout, STYLE_ACCENT), stdout);
    for (size_t step = 0; step < chart.count; step++) {
        // Rounded up, so that anything shows.
        __uint128_t scaled = (__uint128_t)chart.values[step] * chart.rows * EIGHTHS;
        size_t height = scaled ? (size_t)((scaled - 1) / chart.top) + 1 : 0;
        fputs(bars[min_u64(height - min_u64(row * EIGHTHS, height), EIGHTHS)], stdout);
    }
    printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
}

uint64_t chart_points(size_t margin_columns) {
    size_t width = terminal_width();
    width = min_u64(max_u64(width ? width : DEFAULT_COLUMNS, NARROWEST_CHART), WIDEST_CHART);
    return width - margin_columns - 1;
}
