/* SPDX-License-Identifier: MIT */
/* The keeper: it works in rounds, each of which applies the feed and ends in one commit. */
#ifndef STORE_KEEPER_H
#define STORE_KEEPER_H

#include "store/round.h"

/* Runs until a stop or the wheel's end, and returns the exit status. It prints, and may exit. */
int keeper_run(struct keeper *keeper);
/* All but its wheel. */
void keeper_free(struct keeper *keeper);

#endif
