/* SPDX-License-Identifier: MIT */
/* Rows that gather for one INSERT. Starting and ending a statement costs as much as a row. */
#ifndef STORE_BULK_H
#define STORE_BULK_H

#include "store/store.h"

/* @insert is the statement up to its VALUES, and names that many @columns. */
void bulk_prepare(struct store *store, struct bulk *bulk, const char *insert, int columns);
/* These two are for a transaction. */
void bulk_add(struct store *store, struct bulk *bulk, const struct value *row);
void bulk_write(struct store *store, struct bulk *bulk);

#endif
