#include "drover/control/protocol.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "drover/base/json.h"
#include "drover/base/quantity.h"

typedef enum { FIELD_STRING, FIELD_NUMBER, FIELD_FLAG } FieldKind;

#define FIELD(member)                                            \
    .name = #member, .offset = offsetof(ControlRequest, member), \
    .size = sizeof(((ControlRequest *)0)->member)

static const struct Field {
    FieldKind kind;
    const char *name;
    size_t offset, size;
} fields[] = {
    {FIELD_STRING, FIELD(command)}, {FIELD_STRING, FIELD(pool)},  {FIELD_NUMBER, FIELD(index)},
    {FIELD_NUMBER, FIELD(number)},  {FIELD_FLAG, FIELD(no_wait)}, {FIELD_FLAG, FIELD(follow)},
    {FIELD_FLAG, FIELD(json)},      {FIELD_FLAG, FIELD(detail)},  {FIELD_FLAG, FIELD(progress)},
};

bool control_parse_target(const char *target, ControlRequest *request, Error *error)
{
    size_t length = strcspn(target, ":");
    int64_t index = -1;
    if (length == 0 || length > LIMIT_NAME_LENGTH ||
        (target[length] && !quantity_parse_integer(target + length + 1, 0, INT_MAX, &index, error)))
        return error_set(error, STATUS_USAGE, "\"%s\" is not a target; write POOL or POOL:INDEX",
                         target);
    snprintf(request->pool, sizeof request->pool, "%.*s", (int)length, target);
    request->index = (int)index;
    return true;
}

void control_write_request(Text *out, const ControlRequest *request)
{
    text_add(out, "{");
    for (const struct Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *value = (const char *)request + field->offset;
        if (field->kind == FIELD_STRING)
            json_member_string(out, field->name, value);
        else if (field->kind == FIELD_NUMBER)
            json_member_number(out, field->name, *(const int *)value);
        else
            json_member_bool(out, field->name, *(const bool *)value);
    }
    text_add(out, "}\n");
}

static bool read_field(const struct Field *field, const cJSON *json, void *value, Error *error)
{
    const char *text = json_text(json) ? json_text(json) : "";
    int64_t number;
    if (field->kind == FIELD_FLAG)
        *(bool *)value = cJSON_IsTrue(json);
    else if (field->kind == FIELD_STRING && strlen(text) < field->size)
        memcpy(value, text, strlen(text) + 1);
    else if (field->kind == FIELD_NUMBER &&
             quantity_parse_integer(text, -1, INT_MAX, &number, error))
        *(int *)value = (int)number;
    else
        return error_set(error, STATUS_USAGE, "the request's \"%s\" is out of range", field->name);
    return true;
}

bool control_read_request(const char *line, size_t length, ControlRequest *request, Error *error)
{
    AUTO_JSON cJSON *json = json_parse(line, length, "request", error);
    if (!json)
        return false;
    if (!cJSON_IsObject(json))
        return error_set(error, STATUS_USAGE, "a request is a JSON object");
    *request = (ControlRequest){.index = -1};
    for (const struct Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const cJSON *member = cJSON_GetObjectItemCaseSensitive(json, field->name);
        if (member && !read_field(field, member, (char *)request + field->offset, error))
            return false;
    }
    return true;
}

void control_write_header(Text *out, Frame frame)
{
    text_format(out, "%c %d %d %zu\n", frame.kind, frame.number, frame.total, frame.length);
}

bool control_read_header(const char *line, Frame *frame)
{
    if (line[0] != FRAME_DATA && line[0] != FRAME_PROGRESS && line[0] != FRAME_EXIT)
        return false;
    char *rest;
    frame->kind = (FrameKind)line[0];
    frame->number = (int)strtol(line + 1, &rest, 10);
    frame->total = (int)strtol(rest, &rest, 10);
    frame->length = strtoul(rest, &rest, 10);
    return *rest == '\n' && frame->length <= INT_MAX;
}
