/* The two programs that planning asks: the GPU helper, and a user's exec: strategy. */
#pragma once

#include "drover/process/errand.h"

typedef struct {
    Launch launch;
    const char *input; /* or NULL */
    Millis timeout;
} Question;

/* A question lives in `arena`. `environment` is drover's own, which the program gets. */
bool question_for_driver(Arena *arena, Environment environment, Question *question, Error *error);
/* Sets the machine's GPUs, or DRIVER_FAILED if the helper hung or crashed. */
void question_read_driver(const Question *question, const ErrandResult *result, Machine *machine);

/* `proposal` is the pool as the built-in strategy would place it. */
bool question_for_strategy(Arena *arena, Environment environment, const PoolPlan *proposal,
                           Question *question, Error *error);
/* Fails with STATUS_USAGE and the end of the program's stderr. */
bool question_read_strategy(Arena *arena, const Question *question, const ErrandResult *result,
                            EnvironmentMap *answer, Error *error);
