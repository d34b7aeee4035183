/*
 * One pass turns JSON as people write it into strict JSON, refuses what cJSON would misread, and
 * notes where each value stands. cJSON builds the tree; the notes then go into fields it has spare.
 */
#include "drover/base/json.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"

enum { LONGEST_NUMBER = 63, LONGEST_QUOTE = 40 };

typedef struct {
    const char *start;
    int length;
    int line;
} Token;

typedef enum { WANT_VALUE, WANT_KEY, WANT_COLON, WANT_COMMA } Expectation;

typedef struct {
    const char *at, *end;
    int line;
    Expectation expected;
    Token open[LIMIT_JSON_DEPTH]; /* the brackets that are not closed yet */
    int depth;
    Text strict;
    LIST(Token) values; /* in the document's order */
    int values_placed;
    const char *origin;
    Error *error;
} Scanner;

#define REFUSE(scanner, line, ...)                           \
    (error_set((scanner)->error, STATUS_USAGE, __VA_ARGS__), \
     error_prefix((scanner)->error, "%s:%d", (scanner)->origin, line))

static bool looking_at(const Scanner *scanner, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(scanner->end - scanner->at) >= length && !memcmp(scanner->at, text, length);
}

static bool at_line_end(const Scanner *scanner)
{
    return scanner->at == scanner->end || *scanner->at == '\n' || *scanner->at == '\r';
}

/* Passes one byte. A line ends at LF, CRLF or CR. */
static void step(Scanner *scanner)
{
    scanner->line += at_line_end(scanner) && !looking_at(scanner, "\r\n");
    scanner->at++;
}

static bool skip_blanks(Scanner *scanner)
{
    while (scanner->at < scanner->end) {
        int line = scanner->line;
        if (isspace((unsigned char)*scanner->at)) {
            step(scanner);
        } else if (looking_at(scanner, "//") || looking_at(scanner, "#")) {
            while (!at_line_end(scanner))
                scanner->at++;
        } else if (looking_at(scanner, "/*")) {
            scanner->at += 2;
            while (scanner->at < scanner->end && !looking_at(scanner, "*/"))
                step(scanner);
            if (scanner->at == scanner->end)
                return REFUSE(scanner, line, "this comment is never closed; end it with */");
            scanner->at += 2;
        } else {
            break;
        }
    }
    return true;
}

/* Steps over \uXXXX and returns its number, or -1 if that is not what stands there. */
static int scan_code_unit(Scanner *scanner)
{
    char digits[5] = "";
    if (!looking_at(scanner, "\\u") || scanner->end - scanner->at < 6)
        return -1;
    memcpy(digits, scanner->at + 2, 4);
    scanner->at += 6;
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int)strtol(digits, NULL, 16) : -1;
}

static bool scan_escape(Scanner *scanner)
{
    if (scanner->end - scanner->at > 1 && strchr("\"\\/bfnrt", scanner->at[1])) {
        scanner->at += 2;
        return true;
    }
    int unit = scan_code_unit(scanner);
    if (unit < 0)
        return REFUSE(scanner, scanner->line,
                      "a string has an escape that JSON lacks; write a backslash as \\\\");
    if (unit == 0)
        return REFUSE(scanner, scanner->line, "a string cannot hold \\u0000; remove it");
    int half = unit & 0xFC00;
    if (half == 0xDC00 || (half == 0xD800 && (scan_code_unit(scanner) & 0xFC00) != 0xDC00))
        return REFUSE(scanner, scanner->line,
                      "\\u%04x is half of a surrogate pair; write the character itself", unit);
    return true;
}

static bool scan_string(Scanner *scanner)
{
    for (scanner->at++; !at_line_end(scanner);) {
        if (*scanner->at == '\\') {
            if (!scan_escape(scanner))
                return false;
        } else if (*scanner->at++ == '"') {
            return true;
        }
    }
    return REFUSE(scanner, scanner->line,
                  "a string is not closed on this line; add the \", and write line breaks as \\n");
}

/* A string, a sign, or whatever else stands up to the next of these. */
static bool scan_token(Scanner *scanner, Token *token)
{
    *token = (Token){.start = scanner->at, .line = scanner->line};
    if (*scanner->at == '"') {
        if (!scan_string(scanner))
            return false;
    } else if (!strchr("{}[]:,", *scanner->at++)) {
        while (scanner->at < scanner->end && !strchr("{}[]:,\"/# \t\r\n", *scanner->at))
            scanner->at++;
    }
    token->length = (int)(scanner->at - token->start);
    return true;
}

static bool refuse_token(Scanner *scanner, Token token, const char *wanted)
{
    /* Strings are not quoted back: they may be secrets. */
    if (*token.start == '"')
        return REFUSE(scanner, token.line, "expected %s before this string", wanted);
    int shown = token.length < LONGEST_QUOTE ? token.length : LONGEST_QUOTE;
    while (shown < token.length && (token.start[shown] & 0xC0) == 0x80)
        shown--;
    return REFUSE(scanner, token.line, "expected %s, but found %.*s%s", wanted, shown, token.start,
                  isascii(*token.start) ? ""
                                        : "; if that is a curly quote or a no-break space, retype "
                                          "it as a plain one");
}

static bool is_made_of(Token token, const char *characters)
{
    for (int i = 0; i < token.length; i++)
        if (!strchr(characters, token.start[i]))
            return false;
    return true;
}

static bool check_bare_value(Scanner *scanner, Token token)
{
    char word[LONGEST_NUMBER + 1] = "", *end = word;
    if (token.length <= LONGEST_NUMBER)
        memcpy(word, token.start, (size_t)token.length);
    if (string_equal(word, "true") || string_equal(word, "false") || string_equal(word, "null"))
        return true;
    double number = strtod(word, &end);
    if (end == word || *end || strchr("+.", *word) || !is_made_of(token, "0123456789+-.eE"))
        return refuse_token(scanner, token, "a value (text goes in double quotes)");
    return isfinite(number) || REFUSE(scanner, token.line, "the number %s is too large", word);
}

static void copy_token(Scanner *scanner, Token token, Expectation next)
{
    text_append(&scanner->strict, token.start, (size_t)token.length);
    scanner->expected = next;
}

static bool take_value(Scanner *scanner, Token token)
{
    if (scanner->values.count == LIMIT_JSON_VALUES)
        return REFUSE(scanner, token.line, "more than the limit of %d values", LIMIT_JSON_VALUES);
    LIST_PUSH(NULL, &scanner->values, token);
    char first = *token.start;
    if (first != '{' && first != '[') {
        copy_token(scanner, token, WANT_COMMA);
        return first == '"' || check_bare_value(scanner, token);
    }
    if (scanner->depth == LIMIT_JSON_DEPTH)
        return REFUSE(scanner, token.line, "nested deeper than the limit of %d levels",
                      LIMIT_JSON_DEPTH);
    scanner->open[scanner->depth++] = token;
    copy_token(scanner, token, first == '{' ? WANT_KEY : WANT_VALUE);
    return true;
}

static bool take_key(Scanner *scanner, Token token)
{
    bool bare = *token.start != '"';
    if (bare && !is_made_of(token, "0123456789"))
        return refuse_token(scanner, token, "a key in double quotes");
    text_add(&scanner->strict, bare ? "\"" : "");
    copy_token(scanner, token, WANT_COLON);
    text_add(&scanner->strict, bare ? "\"" : "");
    return true;
}

static bool in_object(const Scanner *scanner)
{
    return *scanner->open[scanner->depth - 1].start == '{';
}

static Expectation member_start(const Scanner *scanner)
{
    return in_object(scanner) ? WANT_KEY : WANT_VALUE;
}

static bool take_colon(Scanner *scanner, Token token)
{
    copy_token(scanner, token, WANT_VALUE);
    return *token.start == ':' || refuse_token(scanner, token, "a colon after the key");
}

static bool take_comma(Scanner *scanner, Token token)
{
    if (scanner->depth == 0)
        return REFUSE(scanner, token.line,
                      "there is more after the end of the JSON; check the brackets above");
    copy_token(scanner, token, member_start(scanner));
    return *token.start == ',' ||
           refuse_token(scanner, token, in_object(scanner) ? "a comma or }" : "a comma or ]");
}

static bool take_token(Scanner *scanner, Token token)
{
    static bool (*const takers[])(Scanner *, Token) = {
        [WANT_VALUE] = take_value,
        [WANT_KEY] = take_key,
        [WANT_COLON] = take_colon,
        [WANT_COMMA] = take_comma,
    };
    bool closes = scanner->depth > 0 && *token.start == (in_object(scanner) ? '}' : ']') &&
                  (scanner->expected == WANT_COMMA || scanner->expected == member_start(scanner));
    if (!closes)
        return takers[scanner->expected](scanner, token);
    if (scanner->strict.bytes[scanner->strict.length - 1] == ',')
        text_truncate(&scanner->strict, scanner->strict.length - 1);
    scanner->depth--;
    copy_token(scanner, token, WANT_COMMA);
    return true;
}

static bool scan(Scanner *scanner)
{
    for (Token token;;) {
        if (!skip_blanks(scanner))
            return false;
        if (scanner->at == scanner->end)
            break;
        if (!scan_token(scanner, &token) || !take_token(scanner, token))
            return false;
    }
    if (scanner->depth > 0) {
        Token open = scanner->open[scanner->depth - 1];
        return REFUSE(scanner, open.line, "this %c is never closed; add %c", *open.start,
                      in_object(scanner) ? '}' : ']');
    }
    if (scanner->values.items)
        return true;
    REFUSE(scanner, 1, "expected JSON, but this is empty");
    return false;
}

static int compare_members(const void *left, const void *right)
{
    const cJSON *first = *(const cJSON *const *)left, *second = *(const cJSON *const *)right;
    int order = strcmp(first->string, second->string);
    return order ? order : json_line(first) - json_line(second);
}

static bool check_keys(Scanner *scanner, const cJSON *object)
{
    size_t count = 0;
    AUTO_FREE const void **members =
        memory_allocate((size_t)cJSON_GetArraySize(object), sizeof(void *));
    for (const cJSON *member = object->child; member; member = member->next)
        members[count++] = member;
    qsort(members, count, sizeof(void *), compare_members);
    for (size_t i = 1; i < count; i++) {
        const cJSON *first = members[i - 1], *second = members[i];
        if (string_equal(first->string, second->string))
            return REFUSE(scanner, json_line(second),
                          "the key \"%.100s\" is repeated (first on line %d); keep one of them",
                          second->string, json_line(first));
    }
    return true;
}

static bool annotate(Scanner *scanner, cJSON *value)
{
    Token token = scanner->values.items[scanner->values_placed++];
    value->valueint = token.line;
    if (cJSON_IsNumber(value))
        value->valuestring =
            memcpy(memory_allocate((size_t)token.length + 1, 1), token.start, (size_t)token.length);
    for (cJSON *child = value->child; child; child = child->next)
        if (!annotate(scanner, child))
            return false;
    return !cJSON_IsObject(value) || check_keys(scanner, value);
}

static cJSON *build(Scanner *scanner)
{
    cJSON *json = cJSON_Parse(scanner->strict.bytes);
    if (!json) /* the scan let only valid JSON through */
        memory_exhausted();
    if (!annotate(scanner, json))
        json_free_at(&json);
    return json;
}

cJSON *json_parse(const char *text, size_t length, const char *origin, Error *error)
{
    return json_parse_from(text, length, origin, 1, error);
}

cJSON *json_parse_from(const char *text, size_t length, const char *origin, int line, Error *error)
{
    if (!input_accept_from(&text, &length, origin, line, error))
        return NULL;
    Scanner scanner = {
        .at = text, .end = text + length, .line = line, .origin = origin, .error = error};
    cJSON *json = scan(&scanner) ? build(&scanner) : NULL;
    text_free(&scanner.strict);
    free(scanner.values.items);
    return json;
}

void json_free_at(cJSON **json)
{
    cJSON_Delete(*json);
    *json = NULL;
}

int json_line(const cJSON *value)
{
    return value->valueint;
}

const char *json_text(const cJSON *value)
{
    if (cJSON_IsBool(value))
        return cJSON_IsTrue(value) ? "true" : "false";
    return value ? value->valuestring : NULL;
}
