#include "nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { COMPARED_LENGTH = 64 };

/* The insertions, deletions, changes and swaps that turn one into the other, ignoring case. */
static int edit_distance(const char *left, const char *right)
{
    int rows = (int)strnlen(left, COMPARED_LENGTH), columns = (int)strnlen(right, COMPARED_LENGTH);
    int cost[COMPARED_LENGTH + 1][COMPARED_LENGTH + 1] = {{0}};
    for (int i = 0; i <= COMPARED_LENGTH; i++)
        cost[i][0] = cost[0][i] = i;
    for (int i = 1; i <= rows; i++) {
        for (int j = 1; j <= columns; j++) {
            int change =
                tolower((unsigned char)left[i - 1]) != tolower((unsigned char)right[j - 1]);
            int gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + change);
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void nearest_offer(Nearest *nearest, const char *candidate)
{
    /* A word that holds the other is nearer than its length suggests: "mem", "num_workers". */
    int distance = edit_distance(nearest->typed, candidate);
    if (distance > 1 && !strstr(candidate, nearest->typed) && !strstr(nearest->typed, candidate))
        distance *= 4;
    if (!*nearest->best || distance < nearest->distance) {
        snprintf(nearest->best, sizeof nearest->best, "%s", candidate);
        nearest->distance = distance;
    }
}
