/* SPDX-License-Identifier: MIT */
/* Carrying clients' questions to the keeper's thread, as device/questions.c does to its process. */
#ifndef SERVER_QUESTIONS_H
#define SERVER_QUESTIONS_H

#include "lib/protocol.h"
#include "server/wheel.h"

/* For the loop. It gives -EINPROGRESS until the answer is there. */
int questions_ask(struct handle *handle, struct tw_exchange *exchange);
void questions_withdraw(struct handle *handle);

/* For the keeper: TIMEWHEEL_IOC_HEAR and _ANSWER. */
int questions_hear(struct served_wheel *served, struct timewheel_message *message);
int questions_answer(struct served_wheel *served, const struct timewheel_message *message);

#endif
