/* The target's end of the link. When the link drops, the program runs on, and its output and its
 * recording wait in the run's folder. */
#ifndef WARPMETER_REMOTE_SERVER_H
#define WARPMETER_REMOTE_SERVER_H

/* The argument that starts it, before the cache's path. No help lists it. */
#define SERVER_WORD "--ssh-server"

/* Serves stdin and stdout, and returns the exit code. */
int server_main(const char *cache);

#endif
