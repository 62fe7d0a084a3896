// SPDX-License-Identifier: MIT
/* The jobs that every queue is given. */
#include "queue.h"

const char payload[PAYLOAD_SIZE + 1] =
	"{\"order\":\"A-1029384756\",\"customer\":\"c-5647382910\","
	"\"total\":129.95,\"currency\":\"EUR\",\"then\":\"cancel_1\"}";

void name_job(struct job *job, size_t number)
{
	snprintf(job->key, sizeof(job->key), "%08x-%04hx-%04hx-%04hx-%04hx%08x", (int)random(),
		 (short)random(), (short)random(), (short)random(), (short)random(), (int)number);
	job->id = 10000 + number;
}
