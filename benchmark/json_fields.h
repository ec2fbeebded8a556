/* Building and printing the commands' JSON reports. */
#ifndef BENCH_JSON_FIELDS_H
#define BENCH_JSON_FIELDS_H

#include <json-c/json.h>
#include <stdio.h>

void put_text(json_object *object, const char *key, const char *text);
void put_count(json_object *object, const char *key, size_t count);
void put_flag(json_object *object, const char *key, bool flag);

/* null unless the value is finite. */
void put_figure(json_object *object, const char *key, double value);

/* Returns the new, empty array. */
json_object *put_array(json_object *object, const char *key);

/* Frees the report afterwards. */
void print_json(json_object *report, FILE *out);

#endif
