/* Sending a file to the disk while it grows, so that little is left to wait for at its end. */
#ifndef WARPMETER_OS_WRITE_BEHIND_H
#define WARPMETER_OS_WRITE_BEHIND_H

/* For one file at a time. Does nothing if it cannot. */
void write_behind_start(const char *path);

/* Closes a descriptor of the file, which ends this process's locks on it. */
void write_behind_stop(void);

#endif
