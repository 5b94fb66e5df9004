// Preloaded, this answers V4L2's requests as a 64x50 thermal camera with Y16 alone would, whatever the file.
// The file's own bytes are the frame, since the caller maps its buffers from it. While $STALL exists, no frame comes.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 50, BYTES = 2 * WIDTH * HEIGHT, FPS = 30 };

static int answer(int file, unsigned request, void* argument) {
  static unsigned sequence;
  struct v4l2_buffer* buffer = argument;
  struct timespec now;
  switch (request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      ((struct v4l2_format*)argument)->fmt.pix = (struct v4l2_pix_format){WIDTH, HEIGHT, V4L2_PIX_FMT_Y16};
      return 0;
    case VIDIOC_G_PARM:
      ((struct v4l2_streamparm*)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, FPS};
      return 0;
    case VIDIOC_REQBUFS:
      ((struct v4l2_requestbuffers*)argument)->count = 4;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = BYTES;
      return 0;
    case VIDIOC_DQBUF:
      while (getenv("STALL") && access(getenv("STALL"), F_OK) == 0) {
        errno = EAGAIN;
        if (fcntl(file, F_GETFL) & O_NONBLOCK) return -1;
        usleep(1000);
      }
      usleep(1000000 / FPS);
      clock_gettime(CLOCK_MONOTONIC, &now);
      TIMESPEC_TO_TIMEVAL(&buffer->timestamp, &now);
      buffer->index = sequence++ % 4;
      buffer->bytesused = BYTES;
      return 0;
    case VIDIOC_G_INPUT:
      *(int*)argument = 0;
      return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
      return 0;
  }
  errno = ENOTTY;
  return -1;
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) == 'V') return answer(file, request, argument);
  return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
}
