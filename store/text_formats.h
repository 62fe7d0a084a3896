/* SPDX-License-Identifier: MIT */
/* Reading saved formats 1 and 2: the text that earlier releases saved. See docs/durable.md. */
#ifndef STORE_TEXT_FORMATS_H
#define STORE_TEXT_FORMATS_H

#include <stdio.h>

#include "store/store.h"

bool is_in_text_format(int fd);
/* Reads all of @file into a scratch store. A max_bytes that it does not give stays 0. */
int store_open_text(struct store *store, FILE *file);

#endif
