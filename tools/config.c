/* tarn config: what a spec and TARN_CONF come to, and the manual's table of keys. */
#include "command.h"

#include <stdlib.h>
#include <string.h>

static const char *const source_names[] = {
    [TARN_SOURCE_DEFAULT] = "default",
    [TARN_SOURCE_PROGRAM] = "spec",
    [TARN_SOURCE_ENVIRONMENT] = "TARN_CONF",
};

/* False past the last key. */
static bool preview(const char *spec, size_t index, tarn_setting *setting)
{
    const char *key = tarn_setting_key(index);

    if (key)
        require_ok(tarn_setting_preview(spec, key, setting));
    return key != nullptr;
}

static void print_field(const char *label, const char *text)
{
    char *printable = new_printable(text);

    printf("%s%s\n", label, printable);
    free(printable);
}

static void print_text(const char *spec, const char *conf)
{
    tarn_setting setting;

    preview(spec, 0, &setting); /* a fault ends the command before it prints anything */
    print_field("Spec       ", spec);
    print_field("TARN_CONF  ", conf ? conf : "(not set)");
    printf("\n%-20s %-12s %-10s %s\n", "KEY", "VALUE", "SOURCE", "MEANING");
    for (size_t i = 0; preview(spec, i, &setting); i++) {
        char *value = new_printable(setting.value[0] ? setting.value : "-");

        printf("%-20s %-12s %-10s %s%s\n", setting.key, value, source_names[setting.source],
               setting.has_effect ? "" : "(No effect on this pool.) ", setting.meaning);
        free(value);
    }
}

static json_object *new_report(const char *spec, const char *conf)
{
    json_object *report = json_object_new_object();
    tarn_setting setting;

    put_text(report, "spec", spec);
    put_text(report, "tarn_conf", conf ? conf : "");

    json_object *settings = put_array(report, "settings");
    for (size_t i = 0; preview(spec, i, &setting); i++) {
        json_object *object = json_object_new_object();

        put_text(object, "key", setting.key);
        put_text(object, "value", setting.value);
        put_text(object, "source", source_names[setting.source]);
        put_flag(object, "has_effect", setting.has_effect);
        put_text(object, "meaning", setting.meaning);
        put_text(object, "default", setting.default_value);
        put_text(object, "accepted", setting.accepted);
        put_text(object, "applies_to", setting.applies_to);
        put_flag(object, "changeable", setting.is_changeable);
        json_object_array_add(settings, object);
    }
    return report;
}

static void print_manual(void)
{
    tarn_setting setting;

    puts("| Key | Meaning | Values | Default | For |\n|---|---|---|---|---|");
    for (size_t i = 0; preview("host", i, &setting); i++)
        printf("| `%s` | %s%s | %s | %s | %s |\n", setting.key, setting.meaning,
               setting.is_changeable ? " Changeable." : "", setting.accepted, setting.default_value,
               setting.applies_to);
}

int run_config(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--manual") == 0) {
        print_manual();
        return EXIT_SUCCESS;
    }

    arguments given = read_arguments(argc, argv, 0, 1);
    const char *spec = given.operand ? given.operand : "host";
    const char *conf = secure_getenv("TARN_CONF");
    if (given.json)
        print_json(new_report(spec, conf), stdout);
    else
        print_text(spec, conf);
    return EXIT_SUCCESS;
}
