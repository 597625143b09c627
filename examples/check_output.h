/* For programs that train and then save. It needs POSIX 2008. */
#ifndef WEFT_EXAMPLE_CHECK_OUTPUT_H_
#define WEFT_EXAMPLE_CHECK_OUTPUT_H_

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/train.h>

static void refuse_output(const char* path, const char* problem) {
  fprintf(stderr, "cannot write '%s': %s\n", path, problem);
  exit(1);
}

/* Ends the program now if saving would fail after the training. It saves the model as it is to a
 * file beside `path`, and removes that again. */
static void check_output(const weft_model* model, const char* path) {
  struct stat old;
  const int exists = stat(path, &old) == 0;
  if (!exists && (errno != ENOENT || *path == '\0')) refuse_output(path, strerror(errno));
  if (exists && !S_ISREG(old.st_mode)) refuse_output(path, "it is not a regular file");

  char trial[4200];
  const char* slash = strrchr(path, '/');
  snprintf(trial, sizeof trial, "%.*s.trial-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
  const int descriptor = mkstemp(trial);
  if (descriptor < 0) refuse_output(path, strerror(errno));
  close(descriptor);
  weft_error* error = weft_model_save(model, trial);
  unlink(trial);
  if (error) refuse_output(path, weft_error_message(error));
}

#endif
