/* Preloaded, it stands in for hardware. Reading a file that holds "errno N" fails with N, as the
   sysfs files of a sleeping card do, and uname gives STAND_IN_MACHINE as the processor's kind. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

ssize_t read(int descriptor, void* buffer, size_t size) {
  char start[16] = "";
  int code = 0;
  if (pread(descriptor, start, sizeof start - 1, 0) > 0 && sscanf(start, "errno %d", &code) == 1) {
    errno = code;
    return -1;
  }
  return syscall(SYS_read, descriptor, buffer, size);
}

int uname(struct utsname* system) {
  const int status = (int)syscall(SYS_uname, system);
  const char* machine = getenv("STAND_IN_MACHINE");
  if (machine != NULL) snprintf(system->machine, sizeof system->machine, "%s", machine);
  return status;
}
