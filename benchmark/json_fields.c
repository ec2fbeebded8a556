#include "json_fields.h"

#include "support.h"

#include <math.h>
#include <stdlib.h>

/* json-c passes invalid UTF-8 through, and a file's name may hold any bytes. */
void put_text(json_object *object, const char *key, const char *text)
{
    char *printable = new_printable(text);

    json_object_object_add(object, key, json_object_new_string(printable));
    free(printable);
}

void put_count(json_object *object, const char *key, size_t count)
{
    json_object_object_add(object, key, json_object_new_uint64(count));
}

void put_figure(json_object *object, const char *key, double value)
{
    char *text = new_text("%.7g", value);

    json_object_object_add(object, key,
                           isfinite(value) ? json_object_new_double_s(value, text) : nullptr);
    free(text);
}

json_object *put_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();

    json_object_object_add(object, key, array);
    return array;
}

void put_flag(json_object *object, const char *key, bool flag)
{
    json_object_object_add(object, key, json_object_new_boolean(flag));
}

void print_json(json_object *report, FILE *out)
{
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

    fprintf(out, "%s\n", json_object_to_json_string_ext(report, style));
    json_object_put(report);
}
