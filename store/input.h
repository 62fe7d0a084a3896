/* SPDX-License-Identifier: MIT */
/* Opening whatever a user gives to be restored. */
#ifndef STORE_INPUT_H
#define STORE_INPUT_H

#include "store/store.h"

/*
 * As store_open_to_read(). But @path may also be a pipe, "-" for standard input, or a
 * file in one of the text formats, and it must hold a wheel. The store is then of today's
 * schema, and has only the sound rows. A file that is in doubt is refused, unless @salvages.
 */
int store_open_input(struct store *store, const char *path, bool salvages);

#endif
