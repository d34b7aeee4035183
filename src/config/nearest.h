/* Finds what a mistyped word was meant to be. */
#pragma once

/* Set `typed`, offer each valid word, and read `best`. */
typedef struct {
    const char *typed;
    char best[80];
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
