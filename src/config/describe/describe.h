/* Writes what is derived from the option tables, so that no option is described twice. */
#pragma once

#include "verbs.h"

void describe_schema(void);
void describe_bash(void);
void describe_zsh(void);
/* These two are scdoc text for the man pages. */
void describe_commands(void);
void describe_keys(void);
