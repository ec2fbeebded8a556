/* The page's pictures, as SVG whose size does not depend on the trace's. They hold numbers only. */
#include "report.h"

#include <math.h>

enum {
    WIDTH = 940,
    LEFT = 76,
    PLOT_WIDTH = 840,
    TOP = 24,
    TIMELINE_HEIGHT = 220,
    BARS_HEIGHT = 150,
    AXIS_ROOM = 44,
    CELL_WIDTH = PLOT_WIDTH / MAP_COLUMNS,
    ROW_HEIGHT = 16,
    ROW_PITCH = 20,
    SHADES = 4,
    MOST_SPAN_MARKS = 300,
};

byte_text in_units(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    byte_text result;
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    snprintf(result.text, sizeof result.text, "%.4g %s", bytes, units[unit]);
    return result;
}

static void open_picture(FILE *out, int height, const char *label)
{
    fprintf(out, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>\n", WIDTH, height, label);
}

static void put_label(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, text);
}

static void put_grid_line(FILE *out, double y, const char *label)
{
    fprintf(out, "<path class='grid' d='M%d %.1fh%d'/>", LEFT, y, PLOT_WIDTH);
    put_label(out, LEFT - 8, y + 4, "end", label);
}

/* A step of 1, 2 or 5 times a power of ten that reaches `most` in six or fewer. */
static double decimal_step(double most)
{
    double step = pow(10, floor(log10(fmax(most / 6, 1))));

    return step * (most <= 6 * step ? 1 : most <= 12 * step ? 2 : most <= 30 * step ? 5 : 10);
}

static void put_steps(FILE *out, const char *style, const size_t *columns, size_t count, double top,
                      bool is_filled)
{
    fprintf(out, "<path class='%s' d='M%d %d", style, LEFT, TOP + TIMELINE_HEIGHT);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || columns[i + 1] != columns[i])
            fprintf(out, "V%.1fH%.1f", TOP + TIMELINE_HEIGHT * (1 - (double)columns[i] / top),
                    LEFT + PLOT_WIDTH * (double)(i + 1) / (double)count);
    if (is_filled)
        fprintf(out, "V%dZ", TOP + TIMELINE_HEIGHT);
    fputs("'/>\n", out);
}

void draw_timeline(FILE *out, const pool_group *group)
{
    const profile *events = &group->profile;
    size_t columns = column_count(events);
    double most = fmax((double)group->first->peak_reserved, (double)group->best->peak_reserved);
    double step = exp2(ceil(log2(fmax(most / 6, 1))));
    int lines = (int)fmax(ceil(most / step), 1);
    double top = step * lines;

    open_picture(out, TOP + TIMELINE_HEIGHT + AXIS_ROOM, "Live and reserved bytes over time");
    for (int line = 0; line <= lines; line++)
        put_grid_line(out, TOP + TIMELINE_HEIGHT * (1 - (double)line / lines),
                      in_units(line * step).text);
    put_steps(out, "idle", group->first->reserved, columns, top, true);
    put_steps(out, "live", events->live, columns, top, true);
    put_steps(out, "reserved", group->first->reserved, columns, top, false);
    if (group->best != group->first)
        put_steps(out, "best", group->best->reserved, columns, top, false);

    double event_width = PLOT_WIDTH / (double)events->event_count;
    size_t tick = (size_t)decimal_step((double)events->event_count);
    for (size_t event = 0; event <= events->event_count; event += tick) {
        char number[24];

        snprintf(number, sizeof number, "%zu", event);
        put_label(out, LEFT + (double)event * event_width, TOP + TIMELINE_HEIGHT + 18, "middle",
                  number);
    }
    put_label(out, LEFT + PLOT_WIDTH / 2.0, TOP + TIMELINE_HEIGHT + 38, "middle",
              "allocations and frees so far; each step shows its highest value");

    double peak = LEFT + ((double)events->peak_event + 0.5) * event_width;
    fprintf(out, "<path class='mark' d='M%.1f %dv%d'/>", peak, TOP - 6, TIMELINE_HEIGHT + 6);
    put_label(out, peak, TOP - 10, "middle", "peak");
    fputs("</svg>\n", out);
}

/* A bar that is not empty stays visible. */
static void put_bar(FILE *out, const char *style, double x, double width, double share)
{
    double height = share > 0 ? fmax(share * BARS_HEIGHT, 1) : 0;

    fprintf(out, "<rect class='%s' x='%.1f' y='%.1f' width='%.1f' height='%.1f'/>", style, x,
            TOP + BARS_HEIGHT - height, width, height);
}

void draw_histogram(FILE *out, const profile *events)
{
    double allocations = (double)events->allocations, bytes = 0, most = 0;
    int first = SIZE_BINS, last = 0;

    for (int bin = 0; bin < SIZE_BINS; bin++) {
        bytes += events->bytes[bin];
        first = events->counts[bin] && bin < first ? bin : first;
        last = events->counts[bin] ? bin : last;
    }
    bytes = fmax(bytes, 1);
    for (int bin = first; bin <= last; bin++)
        most = fmax(most, 100 * fmax((double)events->counts[bin] / allocations,
                                     events->bytes[bin] / bytes));

    int step = (int)decimal_step(most), top = step * (int)ceil(most / step);
    open_picture(out, TOP + BARS_HEIGHT + AXIS_ROOM, "Sizes of the allocations");
    for (int percent = 0; percent <= top; percent += step) {
        char label[16];

        snprintf(label, sizeof label, "%d%%", percent);
        put_grid_line(out, TOP + BARS_HEIGHT * (1 - (double)percent / top), label);
    }

    double pitch = (double)PLOT_WIDTH / (last - first + 1), bar = fmin(pitch * 0.4, 32);
    int label_stride = (int)ceil(60 / pitch);
    for (int bin = first; bin <= last; bin++) {
        double middle = LEFT + pitch * (bin - first + 0.5);

        fprintf(out, "<g><title>up to %s: %zu allocations, %s in all</title>",
                in_units(exp2(bin)).text, events->counts[bin], in_units(events->bytes[bin]).text);
        put_bar(out, "live", middle - bar, bar,
                100 * (double)events->counts[bin] / allocations / top);
        put_bar(out, "bytes", middle, bar, 100 * events->bytes[bin] / bytes / top);
        fputs("</g>\n", out);
        if (bin % label_stride == 0)
            put_label(out, middle, TOP + BARS_HEIGHT + 18, "middle", in_units(exp2(bin)).text);
    }
    put_label(out, LEFT + PLOT_WIDTH / 2.0, TOP + BARS_HEIGHT + 38, "middle",
              "size, rounded up to a power of two");
    fputs("</svg>\n", out);
}

/* 0 is kept for a cell with nothing live. */
static int shade_of(const map_cell *cell)
{
    return (int)fmin(ceil(cell->live_share * (double)SHADES - 1e-4), SHADES);
}

static void move_to_cell(FILE *out, int cell)
{
    fprintf(out, "M%d %d", LEFT + cell % MAP_COLUMNS * CELL_WIDTH, cell / MAP_COLUMNS * ROW_PITCH);
}

static void put_shade(FILE *out, const address_map *map, int shade)
{
    fprintf(out, "<path class='live' fill-opacity='%.2f' d='", (double)shade / SHADES);
    for (int cell = 0, end; cell < MAP_CELLS; cell = end) {
        end = cell + 1;
        if (shade_of(&map->cells[cell]) != shade)
            continue;
        while (end % MAP_COLUMNS != 0 && shade_of(&map->cells[end]) == shade)
            end++;
        move_to_cell(out, cell);
        fprintf(out, "h%dv%dh-%dz", (end - cell) * CELL_WIDTH, ROW_HEIGHT,
                (end - cell) * CELL_WIDTH);
    }
    fputs("'/>\n", out);
}

static void put_edges(FILE *out, const address_map *map, bool of_spans)
{
    fprintf(out, "<path class='%s' d='", of_spans ? "span" : "edge");
    for (int cell = 1; cell < MAP_CELLS; cell++) {
        if (of_spans ? map->cells[cell].starts_span : map->cells[cell].starts_block) {
            move_to_cell(out, cell);
            fprintf(out, "v%d", ROW_HEIGHT);
        }
    }
    fputs("'/>\n", out);
}

void draw_map(FILE *out, const address_map *map)
{
    open_picture(out, MAP_ROWS * ROW_PITCH, "Address map at the peak");
    for (int row = 0; row < MAP_ROWS; row++) {
        fprintf(out, "<rect class='idle' x='%d' y='%d' width='%d' height='%d'/>", LEFT,
                row * ROW_PITCH, PLOT_WIDTH, ROW_HEIGHT);
        put_label(out, LEFT - 8, row * ROW_PITCH + 12, "end",
                  in_units((double)map->backed_bytes * row / MAP_ROWS).text);
    }
    for (int shade = 1; shade <= SHADES; shade++)
        put_shade(out, map, shade);
    put_edges(out, map, false);
    if (map->span_count <= MOST_SPAN_MARKS)
        put_edges(out, map, true);
    fputs("</svg>\n", out);
}
