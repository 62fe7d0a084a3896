/* SPDX-License-Identifier: MIT */
/*
 * Giving a keeper its file and its wheel, and deciding which of the two to trust.
 * A failure is explained, and ends the program.
 */
#ifndef STORE_ATTACH_H
#define STORE_ATTACH_H

#include <stdnoreturn.h>

#include "store/round.h"

/* The keeper has its name, and its wheel if that exists. It learns what the file records. */
void keeper_claim_file(struct keeper *keeper, const char *path);
/* Now it has its wheel. Returns the store's error, which is for the next function. */
int keeper_attach(struct keeper *keeper);
void keeper_check_store(const struct keeper *keeper, int err);

noreturn void refuse_second_keeper(const char *name);

#endif
