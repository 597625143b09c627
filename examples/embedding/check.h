/* These programs end at their first error. */
#ifndef WEFT_EXAMPLE_CHECK_H_
#define WEFT_EXAMPLE_CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static void check(weft_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", weft_error_message(error));
  weft_error_release(error);
  exit(1);
}

#endif
