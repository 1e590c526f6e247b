/* What keeps a static glibc from loading the workstation's own, which is of another version and may crash. */
#include <pwd.h>
#include <stdio.h>

/* glibc loads modules for user names and character sets through this. The linker's --wrap gives the name. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__wrap___libc_dlopen_mode(const char *name, int mode)
{
	(void)name, (void)mode;
	return NULL;
}

/* For libtraceevent's plugins, which we never ask for. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__wrap_dlopen(const char *name, int mode)
{
	return __wrap___libc_dlopen_mode(name, mode);
}

struct passwd *getpwuid(uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	if (!file)
		return NULL;
	struct passwd *user = fgetpwent(file);
	while (user && user->pw_uid != uid)
		user = fgetpwent(file);
	fclose(file);
	return user;
}
