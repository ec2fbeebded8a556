/* The page's words and tables. Text from the trace or the user goes through put_escaped. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

constexpr int MOST_NAMES = 6;

static const char head[] = {
#embed "report_head.html"
    , 0};

/* For the content of an element. No such text goes into an attribute. */
static void put_escaped(FILE *out, const char *text)
{
    char *printable = new_printable(text);

    for (const char *letter = printable; *letter; letter++) {
        if (*letter == '<' || *letter == '>' || *letter == '&')
            fprintf(out, "&#%d;", *letter);
        else
            fputc(*letter, out);
    }
    free(printable);
}

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    put_escaped(out, text);
    fprintf(out, "</%s>", tag);
}

static void put_settings(FILE *out, pool_settings settings)
{
    char *text = new_settings_text(settings, "");

    put_element(out, "code", text);
    free(text);
}

static void put_variant(FILE *out, const report *self, const pool_group *group,
                        const outcome *result)
{
    if (result != group->outcomes)
        put_settings(out, result->change);
    else
        fputs(self->given_spec               ? "as given"
              : self->trace.pools[0].spec[0] ? "as recorded"
                                             : "the defaults",
              out);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void put_introduction(FILE *out, const report *self)
{
    const trace *recording = &self->trace;

    fputs("<h1>Tarn memory report</h1>\n<p>", out);
    put_element(out, "code", self->path);
    fprintf(out, ": %zu events, %zu pool%s, %zu thread%s, %zu stream%s.</p>\n",
            recording->recorded_count, recording->pool_count, plural(recording->pool_count),
            recording->thread_count, plural(recording->thread_count), recording->stream_count,
            plural(recording->stream_count));
    if (recording->last_ms > 0)
        fprintf(out,
                "<p>The recording lasted %.3f s, and the most bytes were live after %.3f s.</p>\n",
                (double)recording->last_ms / 1000, (double)recording->peak_ms / 1000);
    if (recording->refusal_count > 0)
        fprintf(out,
                "<p><b>%zu request%s ran out of memory</b>, the last for %s. The replay has only "
                "those that were met.</p>\n",
                recording->refusal_count, plural(recording->refusal_count),
                in_units((double)recording->last_refused_bytes).text);
    if (recording->cut_line)
        fprintf(out, "<p>The trace is cut short in line %zu, and is replayed up to there.</p>\n",
                recording->cut_line);
    if (!self->given_spec && !recording->pools[0].spec[0])
        fputs("<p>The trace names no device, so it is taken for host memory. For a GPU, add "
              "<code>--spec cuda:0</code> or the like.</p>\n",
              out);
    if (self->omitted_pools)
        fprintf(out, "<p>Left out: %zu pool%s with lower peaks than those below.</p>\n",
                self->omitted_pools, plural(self->omitted_pools));
    fputs(
        "<p class='note'>Live bytes are the trace's own. Reserved bytes and addresses come from a "
        "replay through Tarn's pools, on a stand-in provider that backs nothing: no GPU was used. "
        "The replay has one thread, a free on a stream takes effect at once, and idle memory "
        "does not decay, so the real program may have reserved more or less. Settings that are not "
        "shown "
        "have their defaults.</p>\n",
        out);
}

static void put_members(FILE *out, const pool_group *group)
{
    const pool_spec *spec = group->members[0];

    if (spec->kind == TARN_KIND_HOST)
        fputs("<h2>Host memory</h2>\n", out);
    else
        fprintf(out, "<h2>%s:%u, %s memory</h2>\n", tarn_backend_name(spec->backend), spec->ordinal,
                tarn_kind_name(spec->kind));
    for (size_t i = 0; i < group->pool_count && i < MOST_NAMES; i++) {
        spec = group->members[i];
        fputs(spec->name[0] ? "<p>Pool " : "<p>An unnamed pool", out);
        if (spec->name[0])
            put_element(out, "b", spec->name);
        fputs(" with ", out);
        put_settings(out, spec->settings);
        if (spec->unused[0]) {
            fputs("; the replay leaves out ", out);
            put_element(out, "code", spec->unused);
        }
        fputs(".</p>\n", out);
    }
    if (group->pool_count > MOST_NAMES)
        fprintf(out, "<p>And %zu more.</p>\n", group->pool_count - MOST_NAMES);

    fprintf(out, "<p class='note'>The stand-in aligns blocks to %s, and ",
            in_units((double)group->memory.block_alignment).text);
    if (group->memory.granule)
        fprintf(out, "backs ranges in granules of %s.",
                in_units((double)group->memory.granule).text);
    else
        fputs("grants whole regions only.", out);
    if (group->pool_count > 1)
        fputs(" These pools are added up, since one scope of TARN_CONF selects them all.", out);
    if (group->pool_count > MOST_MEMBERS)
        fprintf(out, " They are replayed on %d pools between them.", MOST_MEMBERS);
    fputs("</p>\n", out);
}

static void put_facts(FILE *out, const pool_group *group)
{
    fprintf(out,
            "<table class='facts'><tr><th>Peak live</th><th>Peak reserved</th><th>Allocations</th>"
            "<th>Live at the end</th></tr>\n"
            "<tr><td>%s</td><td>%s</td><td>%zu</td><td>%s</td></tr></table>\n",
            in_units((double)group->profile.peak_live).text,
            in_units((double)group->first->peak_reserved).text, group->profile.allocations,
            in_units((double)group->profile.live_at_end).text);
}

static void put_timeline(FILE *out, const report *self, const pool_group *group)
{
    fputs("<h3>Live against reserved</h3>\n"
          "<p class='note'><i class='live'></i>live<i class='reserved'></i>reserved, ",
          out);
    put_variant(out, self, group, group->first);
    if (group->best != group->first) {
        fputs("<i class='best'></i>reserved, ", out);
        put_variant(out, self, group, group->best);
    }
    fputs("</p>\n", out);
    draw_timeline(out, group);
}

static void put_map(FILE *out, const report *self, const pool_group *group, const outcome *result)
{
    fprintf(out, "<p>%s reserved in %zu run%s of addresses (",
            in_units((double)result->map.backed_bytes).text, result->map.span_count,
            plural(result->map.span_count));
    put_variant(out, self, group, result);
    fputs("):</p>\n", out);
    draw_map(out, &result->map);
}

static void put_outcome(FILE *out, const report *self, const pool_group *group,
                        const outcome *result)
{
    double peak = (double)result->peak_reserved, live = (double)group->profile.peak_live;

    fputs(result == group->best ? "<tr class='winner'><td>" : "<tr><td>", out);
    put_variant(out, self, group, result);
    if (result->failure) {
        fputs("</td><td colspan='4' class='note'>", out);
        put_escaped(out, result->failure);
        fputs("</td></tr>\n", out);
        return;
    }
    fprintf(out, "</td><td><data value='%zu'>%s</data></td><td>", result->peak_reserved,
            in_units(peak).text);
    if (live > 0)
        fprintf(out, "%.1f%%", 100 * (peak - live) / live);
    fprintf(out, "</td><td>%llu</td><td>%s</td></tr>\n", (unsigned long long)result->provider_calls,
            result == group->best                            ? "best"
            : result->provider_calls > group->call_allowance ? "too many calls"
                                                             : "");
}

static void put_group(FILE *out, const report *self, const pool_group *group)
{
    put_members(out, group);
    put_facts(out, group);
    put_timeline(out, self, group);

    fputs("<h3>Sizes</h3>\n<p class='note'><i class='live'></i>share of the allocations"
          "<i class='bytes'></i>share of the bytes allocated</p>\n",
          out);
    draw_histogram(out, &group->profile);

    fputs("<h3>Address map at the peak of live bytes</h3>\n<p class='note'><i class='live'></i>live"
          "<i class='idle'></i>reserved but idle<i class='span'></i>a gap in the addresses. "
          "Paler blue is partly live; white lines part large blocks.</p>\n",
          out);
    put_map(out, self, group, group->first);
    if (group->best != group->first)
        put_map(out, self, group, group->best);

    fprintf(out,
            "<h3>Other pools and settings</h3>\n<table><tr><th>Change</th><th>Peak reserved</th>"
            "<th>Above peak live</th><th>Provider calls (%llu allowed)</th><th></th></tr>\n",
            (unsigned long long)group->call_allowance);
    for (size_t i = 0; i < group->outcome_count; i++)
        put_outcome(out, self, group, &group->outcomes[i]);
    fputs("</table>\n", out);
}

static void put_verdict(FILE *out, const report *self)
{
    char *conf = new_best_conf(self);
    bool has_change = false;

    for (size_t i = 0; i < self->group_count; i++)
        has_change |= self->groups[i].best != self->groups[i].outcomes;
    fprintf(out,
            "<h2>What did best</h2>\n<p>The measure is the lowest peak of reserved bytes, among "
            "settings that call the provider at most once in %d allocations, or twice as often as "
            "the most sparing. Within %d%% of the lowest, the earlier row wins. Speed is not "
            "measured here: <code>tarn-bench</code> does that.%s</p>\n",
            ALLOCATIONS_PER_CALL, TIE_PERCENT,
            has_change ? "" : " <b>No change is worth making.</b>");
    if (strstr(conf, JEMALLOC_ENTRY))
        put_element(out, "p", JEMALLOC_NOTE);
    put_element(out, "pre", conf);
    free(conf);
}

void write_page(FILE *out, const report *self)
{
    fprintf(out, "%s<title>Tarn: ", head);
    put_escaped(out, self->path);
    fputs("</title>\n</head>\n<body>\n", out);
    put_introduction(out, self);
    for (size_t i = 0; i < self->group_count; i++)
        put_group(out, self, &self->groups[i]);
    put_verdict(out, self);
    fputs("\n</body>\n</html>\n", out);
}
