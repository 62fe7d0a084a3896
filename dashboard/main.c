// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <gio/gio.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "dashboard/http.h"
#include "program/stops.h"

#define DEFAULT_ADDRESS	"127.0.0.1:7117"
#define TOKEN_BYTES	24
#define TOKEN_PATTERN	"^[A-Za-z0-9_-]{20,256}$"

static const char help[] =
	"Usage: timewheel-dashboard [--listen ADDRESS:PORT] [--read-only] [--host NAME]...\n"
	"                           [--token-file FILE]\n"
	"\n"
	"Serve a web page of the named wheels that you can open, and print its address.\n"
	"\n"
	"  --listen ADDRESS:PORT  " DEFAULT_ADDRESS " by default; port 0 picks a free one\n"
	"  --read-only            refuse every change\n"
	"  --host NAME            also answer to this name, as behind a proxy\n"
	"  --token-file FILE      take the token from FILE, and do not print it\n"
	"\n"
	"With TIMEWHEEL_DIR it shows the served wheels there. See timewheel-dashboard(1).\n";

static char *new_token(void)
{
	unsigned char bytes[TOKEN_BYTES];
	char *token;

	if (getentropy(bytes, sizeof(bytes)))
		check(-errno, "make a token");
	token = g_base64_encode(bytes, sizeof(bytes));
	return g_strdelimit(g_strdelimit(token, "+", '-'), "/", '_');
}

static char *token_from(const char *path)
{
	g_autoptr(GError) error = NULL;
	char *text, *token;

	if (!g_file_get_contents(path, &text, NULL, &error))
		fail(EXIT_BAD_INPUT, "%s", error->message);
	token = g_strstrip(g_str_has_prefix(text, "\ufeff") ? text + strlen("\ufeff") : text);
	if (!g_str_is_ascii(token) || !g_regex_match_simple(TOKEN_PATTERN, token, 0, 0))
		fail(EXIT_BAD_INPUT, "a token is 20 to 256 of A-Z, a-z, 0-9, _ and -; make one "
		     "with 'openssl rand -hex 24'");
	return token;
}

static GInetSocketAddress *address_from(const char *text)
{
	g_autoptr(GSocketConnectable) parsed = g_network_address_parse(text, 0, NULL);
	GNetworkAddress *named = (GNetworkAddress *)parsed;
	const char *host = named ? g_network_address_get_hostname(named) : "";
	const char *ip = g_str_equal(host, "localhost") ? "127.0.0.1" : host;
	unsigned int port = named ? g_network_address_get_port(named) : 0;
	GSocketAddress *address = g_inet_socket_address_new_from_string(ip, port);

	if (!address || !g_regex_match_simple("^(\\[.*\\]|[^:]*):[0-9]+$", text, 0, 0))
		fail(EXIT_BAD_INPUT, "--listen takes an address and a port: " DEFAULT_ADDRESS);
	return (GInetSocketAddress *)address;
}

/* Returns what the address to print has after "http://". */
static char *listen_at(const char *text, struct guard *guard)
{
	GInetSocketAddress *address = address_from(text);
	GInetAddress *ip = g_inet_socket_address_get_address(address);
	g_autofree char *digits = g_inet_address_to_string(ip);
	g_autoptr(GError) error = NULL;
	GSocket *socket;
	char *host;

	if (!g_inet_address_get_is_loopback(ip) && !guard->hosts->len)
		fail(EXIT_BAD_INPUT, "%s is not loopback, and the dashboard has no TLS. Use "
		     "SSH; or put a proxy with TLS before it, and give that one's --host", digits);
	socket = g_socket_new(g_inet_address_get_family(ip), G_SOCKET_TYPE_STREAM, 0, &error);
	if (socket)
		g_socket_set_listen_backlog(socket, SOMAXCONN);
	if (!socket || !g_socket_bind(socket, (GSocketAddress *)address, true, &error) ||
	    !g_socket_listen(socket, &error))
		fail(EXIT_REFUSED, "%s; choose another with --listen", error->message);
	host = g_inet_address_get_is_any(ip) ? "localhost" :
	       g_strdup_printf(strchr(digits, ':') ? "[%s]" : "%s", digits);
	g_ptr_array_add(guard->hosts, host);
	g_ptr_array_add(guard->hosts, "localhost");
	g_ptr_array_add(guard->hosts, "127.0.0.1");
	g_ptr_array_add(guard->hosts, "[::1]");
	http_start(g_socket_get_fd(socket), guard);
	address = (GInetSocketAddress *)g_socket_get_local_address(socket, NULL);
	return g_strdup_printf("%s:%u", host, g_inet_socket_address_get_port(address));
}

static char *host_from(char *name)
{
	if (!g_str_is_ascii(name) ||
	    !g_regex_match_simple("^([A-Za-z0-9._-]+|\\[[0-9a-fA-F:]+\\])$", name, 0, 0))
		fail(EXIT_BAD_INPUT, "--host takes a name with no port, such as ops.example.com");
	return name;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "listen", required_argument, NULL, 'l' },
		{ "read-only", no_argument, NULL, 'r' },
		{ "host", required_argument, NULL, 'n' },
		{ "token-file", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{}
	};
	const char *address = DEFAULT_ADDRESS, *token_file = NULL;
	struct guard guard = { .hosts = g_ptr_array_new() };
	struct signalfd_siginfo signal;
	int option, stops;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h')
			return fputs(help, stdout) < 0;
		if (option == 'v')
			return puts("timewheel-dashboard " VERSION) < 0;
		if (option == 'l')
			address = optarg;
		else if (option == 'r')
			guard.is_read_only = true;
		else if (option == 'n')
			g_ptr_array_add(guard.hosts, host_from(optarg));
		else if (option == 't')
			token_file = optarg;
		else
			fail(EXIT_BAD_INPUT, "see 'timewheel-dashboard --help'");
	}
	if (optind < argc)
		fail(EXIT_BAD_INPUT, "it takes only options; see 'timewheel-dashboard --help'");
	guard.token = token_file ? token_from(token_file) : new_token();
	stops = catch_stops();
	/* A browser sends nothing after the #, so the token gets into no log of a proxy. */
	printf("http://%s/%s%s\n", listen_at(address, &guard), token_file ? "" : "#token=",
	       token_file ? "" : guard.token);
	fflush(stdout);
	/* Other threads are still at work, and must not meet the libraries' exit handlers. */
	_exit(read(stops, &signal, sizeof(signal)) < 0);
}
