/* Launches, encoded for a keeper. */
#pragma once

#include <sys/resource.h>

#include "drover/process/spawner.h"

/* `files` is the descriptor limit that the process is to have. False with errno set. */
bool order_send_launch(int socket, const Launch *launch, struct rlimit files);
