/* The JSON report. docs/benchmark.md describes its fields. */
#include "report.h"

#include "json_fields.h"

static json_object *new_verdict(const entrant *who, const verdict *result)
{
    json_object *object = json_object_new_object();

    put_text(object, "name", who->name);
    put_text(object, "status", outcome_name(result->status));
    if (result->cause[0])
        put_text(object, "note", result->cause);
    return object;
}

static json_object *new_entrant(const entrant *who)
{
    json_object *object = new_verdict(who, &who->start);

    if (who->child.who.traits & IS_TARN)
        put_text(object, "spec", who->child.who.argument);
    if (who->start.status == OK)
        put_text(object, "origin", who->child.about.origin);
    return object;
}

static json_object *new_result(const entrant *who, const cell *result)
{
    json_object *object = new_verdict(who, &result->result);

    if (result->result.status != OK)
        return object;
    put_count(object, "rounds", result->rounds);
    put_figure(object, "median_ns", result->figures.ns);
    put_figure(object, "spread", result->spread);
    put_figure(object, "p99_ns", result->figures.p99_ns);
    put_figure(object, "ratio", result->ratio);
    put_figure(object, "reserved_over_live", result->figures.reserved_over_live);
    put_figure(object, "provider_calls", result->figures.provider_calls);
    put_figure(object, "first_pass_ms", result->figures.first_pass_ms);
    put_figure(object, "growth", result->growth);
    return object;
}

static json_object *new_row(const contest *match, size_t index)
{
    const row *work = &match->schedule->rows[index];
    json_object *object = json_object_new_object();

    put_text(object, "title", work->title);
    put_text(object, "workload", work->workload);
    put_count(object, "threads", work->threads);
    put_flag(object, "stream", work->on_stream);
    if (work->recording) {
        put_count(object, "allocations", work->recording->event_count / 2);
        put_count(object, "peak_live_bytes", work->recording->peak_live_bytes);
    }
    if (work->limit)
        put_count(object, "limit_bytes", work->limit);

    json_object *results = put_array(object, "results");
    for (const entrant *each = match->entrants; each < match->entrants + match->entrant_count;
         each++)
        if (each->cells[index].result.status != NOT_RUN)
            json_object_array_add(results, new_result(each, &each->cells[index]));
    return object;
}

void json_write(const contest *match, FILE *out)
{
    json_object *report = json_object_new_object();

    put_count(report, "rounds", match->schedule->chosen->rounds);
    put_count(report, "time_ms", match->schedule->chosen->time_ms);

    json_object *allocators = put_array(report, "allocators");
    for (size_t i = 0; i < match->entrant_count; i++)
        json_object_array_add(allocators, new_entrant(&match->entrants[i]));

    json_object *rows = put_array(report, "rows");
    for (size_t i = 0; i < match->schedule->row_count; i++)
        json_object_array_add(rows, new_row(match, i));

    print_json(report, out);
}
