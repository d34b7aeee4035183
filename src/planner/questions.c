#include "questions.h"

#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/shell.h"
#include "drover/config/environment_input.h"
#include "drover/control/report.h"
#include "drover/machine/discovery.h"

#define GPU_TIMEOUT_VARIABLE "DROVER_GPU_TIMEOUT"
#define STRATEGY_TIMEOUT_VARIABLE "DROVER_STRATEGY_TIMEOUT"

enum { GPU_TIMEOUT = 30000, STRATEGY_TIMEOUT = 10000, STDERR_SHOWN = 1000 };

static bool read_timeout(Environment environment, const char *variable, Millis *timeout,
                         Error *error)
{
    const char *text = environment_get(environment, variable);
    if (!text || !*text)
        return true;
    if (!quantity_parse_time(text, timeout, error))
        return error_prefix(error, "%s", variable);
    return *timeout > 0 ||
           error_set(error, STATUS_USAGE, "%s: 0 leaves no time to answer; give more", variable);
}

static void add_stderr(Text *out, const ErrandResult *result)
{
    const char *bytes = text_string(&result->errors);
    size_t end = result->errors.length;
    while (end > 0 && strchr(" \r\n", bytes[end - 1]))
        end--;
    size_t start = end > STDERR_SHOWN ? end - STDERR_SHOWN : 0;
    if (end > 0)
        text_format(out, "\nits stderr:\n%.*s", (int)(end - start), bytes + start);
}

bool question_for_driver(Arena *arena, Environment environment, Question *question, Error *error)
{
    *question = (Question){.launch.inherited = environment, .timeout = GPU_TIMEOUT};
    AUTO_TEXT Text path = {0};
    if (!read_timeout(environment, GPU_TIMEOUT_VARIABLE, &question->timeout, error) ||
        !spawner_find_program(GPU_PROBE_PROGRAM, &path, error))
        return false;
    LIST_PUSH(arena, &question->launch.command, arena_copy_string(arena, path.bytes));
    return true;
}

void question_read_driver(const Question *question, const ErrandResult *result, Machine *machine)
{
    if (!result->timed_out && process_end_status(result->end) == 0) {
        machine_add_gpus(machine, text_string(&result->output), result->output.length);
        return;
    }
    AUTO_TEXT Text cause = {0};
    if (result->timed_out) {
        text_format(&cause,
                    "the GPU driver did not answer within %s (timed out); a card may be hung: "
                    "check nvidia-smi and dmesg, or raise " GPU_TIMEOUT_VARIABLE,
                    quantity_time(question->timeout).text);
    } else {
        text_add(&cause, "asking the GPU driver failed: " GPU_PROBE_PROGRAM " ");
        process_end_describe(result->end, &cause);
        text_add(&cause, "; check the driver with nvidia-smi and dmesg");
    }
    add_stderr(&cause, result);
    machine->driver = DRIVER_FAILED;
    machine->driver_error = arena_copy_string(machine->arena, cause.bytes);
}

bool question_for_strategy(Arena *arena, Environment environment, const PoolPlan *proposal,
                           Question *question, Error *error)
{
    AUTO_TEXT Text input = {0};
    report_proposal(&input, proposal);
    *question = (Question){
        .launch = {.command = shell_command(arena, proposal->config->strategy.line),
                   .inherited = environment,
                   .directory = proposal->config->directory},
        .input = arena_copy_bytes(arena, input.bytes, input.length),
        .timeout = STRATEGY_TIMEOUT,
    };
    return read_timeout(environment, STRATEGY_TIMEOUT_VARIABLE, &question->timeout, error);
}

bool question_read_strategy(Arena *arena, const Question *question, const ErrandResult *result,
                            EnvironmentMap *answer, Error *error)
{
    const char *output = text_string(&result->output);
    AUTO_TEXT Text cause = {0};
    if (result->timed_out) {
        text_format(&cause,
                    "it timed out after %s; make it faster, or raise " STRATEGY_TIMEOUT_VARIABLE,
                    quantity_time(question->timeout).text);
    } else if (result->overflowed) {
        text_format(&cause, "it printed more than %s", quantity_size(LIMIT_FILE_SIZE).text);
    } else if (process_end_status(result->end) != 0) {
        text_add(&cause, "it ");
        process_end_describe(result->end, &cause);
    } else if (strspn(output, " \t\r\n") == result->output.length) {
        text_add(&cause, "it printed nothing");
    } else if (environment_map_parse(arena, output, result->output.length, "its output", answer,
                                     error)) {
        return true;
    } else {
        text_add(&cause, error->message);
    }
    if (!result->timed_out)
        text_add(&cause, "\na strategy exits 0 and prints only a worker env map, such as "
                         "[{\"CUDA_VISIBLE_DEVICES\": 0}, {\"CUDA_VISIBLE_DEVICES\": 1}]");
    add_stderr(&cause, result);
    return error_set(error, STATUS_USAGE, "%s", cause.bytes);
}
