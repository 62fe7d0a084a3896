// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "client.h"

#define MOST_IDLE	16

/* It is held over a fork(), so that the child finds the lists whole. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, tw_client) clients;
static int fork_error;

static void lock_clients(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_clients(void)
{
	pthread_mutex_unlock(&lock);
}

static void hang_up_all(struct tw_channels *channels)
{
	struct tw_channel *channel;

	LIST_FOREACH(channel, channels, link)
		tw_hang_up(&channel->connection);
}

static void leave_connections_to_parent(void)
{
	struct tw_client *client;

	LIST_FOREACH(client, &clients, link) {
		hang_up_all(&client->idle);
		hang_up_all(&client->busy);
		tw_lookout_start_afresh(&client->lookout);
	}
	unlock_clients();
}

static void prepare_for_forks(void)
{
	fork_error = pthread_atfork(lock_clients, unlock_clients, leave_connections_to_parent);
}

struct tw_channel *tw_client_take_channel(struct tw_client *client)
{
	struct tw_channel *channel;

	lock_clients();
	channel = LIST_FIRST(&client->idle);
	if (channel) {
		LIST_REMOVE(channel, link);
		client->nr_idle--;
	} else {
		unlock_clients();
		channel = malloc(sizeof(*channel));
		if (!channel)
			return NULL;
		channel->connection.fd = -1;
		lock_clients();
	}
	LIST_INSERT_HEAD(&client->busy, channel, link);
	unlock_clients();
	return channel;
}

static void free_channel(struct tw_channel *channel)
{
	tw_hang_up(&channel->connection);
	free(channel);
}

void tw_client_return_channel(struct tw_client *client, struct tw_channel *channel)
{
	bool stays;

	lock_clients();
	LIST_REMOVE(channel, link);
	stays = client->nr_idle < MOST_IDLE;
	if (stays) {
		LIST_INSERT_HEAD(&client->idle, channel, link);
		client->nr_idle++;
	}
	unlock_clients();
	if (!stays)
		free_channel(channel);
}

static int connect_first(struct tw_client *client)
{
	struct tw_channel *channel = tw_client_take_channel(client);
	int err;

	if (!channel)
		return -ENOMEM;
	err = tw_dial(&channel->connection, &client->address);
	tw_client_return_channel(client, channel);
	return err;
}

int tw_client_new(struct tw_client **made, const struct tw_address *address, bool nonblock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct tw_client *client;
	int err;

	pthread_once(&once, prepare_for_forks);
	client = fork_error ? NULL : calloc(1, sizeof(*client));
	if (!client) {
		free(address->path);
		return -ENOMEM;
	}
	client->address = *address;
	client->wheel.fd = tw_lookout_open(&client->lookout, address, nonblock);
	lock_clients();
	LIST_INSERT_HEAD(&clients, client, link);
	unlock_clients();
	err = client->wheel.fd < 0 ? client->wheel.fd : connect_first(client);
	if (err)
		tw_client_free(client);
	else
		*made = client;
	return err;
}

static void free_channels(struct tw_channels *channels)
{
	for (struct tw_channel *channel = LIST_FIRST(channels), *next; channel; channel = next) {
		next = LIST_NEXT(channel, link);
		free_channel(channel);
	}
}

/* A channel is still busy if its thread was cancelled, or left behind by a fork(). */
void tw_client_free(struct tw_client *client)
{
	lock_clients();
	LIST_REMOVE(client, link);
	unlock_clients();
	tw_lookout_close(&client->lookout);
	free_channels(&client->idle);
	free_channels(&client->busy);
	free(client->address.path);
	free(client);
}
