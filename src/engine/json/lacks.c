#include "engine/json/lacks.h"

void json_lacks(struct json_writer *json, const char *key, const lack_list *lacks) {
    json_begin_array(json, key);
    array_each (lack, lacks) {
        json_begin_object(json, NULL);
        json_string(json, "kind", lack_kind_name(lack->kind));
        json_string(json, "text", lack->text);
        if (lack->hint)
            json_string(json, "hint", lack->hint);
        json_end_object(json);
    }
    json_end_array(json);
}
