/* A trace server as it is written with plain MPI. Rank 0 broadcasts commands; each other rank delta-encodes and perhaps
 * compresses a block of lines, and streams them without waiting. Usage: mpi_trace_server LINES. Link with -lz. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { OPEN, INFO, FILTER, DATA, DONE };
enum { HEADER_TAG, BODY_TAG, REPORT_TAG };
enum { MOST_SAMPLES = 1000, MOST_BYTES = 2 * MOST_SAMPLES * sizeof(int) };

struct command {
  int kind, value, compressed;
};
struct trace {
  int source, samples, hidden;
};
struct parcel {
  int header[2]; /* the line and the size of its body */
  Bytef body[MOST_BYTES];
  MPI_Request requests[2];
  struct parcel* next;
};

static int read_line(const struct trace* trace, int line, int* times) {
  unsigned state = trace->source + line;
  int count = 0;
  for (int sample = 0, time = 0; sample < trace->samples; ++sample) {
    const int random = rand_r(&state);
    time += 1 + random % 100;
    if (random % 8 != trace->hidden) times[count++] = time;
  }
  return count;
}

static struct parcel* send_line(const struct trace* trace, int line, int compressed, struct parcel* others) {
  int times[MOST_SAMPLES];
  const int count = read_line(trace, line, times);
  for (int sample = count - 1; sample > 0; --sample) times[sample] -= times[sample - 1];
  struct parcel* parcel = malloc(sizeof *parcel);
  uLongf size = compressed ? MOST_BYTES : count * sizeof(int);
  if (!compressed) memcpy(parcel->body, times, size);
  if (compressed) compress(parcel->body, &size, (Bytef*)times, count * sizeof(int));
  parcel->header[0] = line;
  parcel->header[1] = (int)size;
  parcel->next = others;
  MPI_Isend(parcel->header, 2, MPI_INT, 0, HEADER_TAG, MPI_COMM_WORLD, &parcel->requests[0]);
  MPI_Isend(parcel->body, (int)size, MPI_BYTE, 0, BODY_TAG, MPI_COMM_WORLD, &parcel->requests[1]);
  return parcel;
}

static void free_completed(struct parcel** list, int wait) {
  while (*list != NULL) {
    struct parcel* parcel = *list;
    MPI_Status statuses[2];
    int done = wait;
    if (wait) MPI_Waitall(2, parcel->requests, statuses);
    if (!wait) MPI_Testall(2, parcel->requests, &done, statuses);
    if (done) {
      *list = parcel->next;
      free(parcel);
    } else {
      list = &parcel->next;
    }
  }
}

static void stream(const struct trace* trace, struct command data, int worker, int workers) {
  struct parcel* in_flight = NULL;
  int sent = 0;
  for (int line = data.value * worker / workers; line < data.value * (worker + 1) / workers; ++line, ++sent) {
    in_flight = send_line(trace, line, data.compressed, in_flight);
    free_completed(&in_flight, 0);
  }
  free_completed(&in_flight, 1);
  MPI_Send(&sent, 1, MPI_INT, 0, REPORT_TAG, MPI_COMM_WORLD);
}

static void take_line(const struct trace* trace, int compressed) {
  struct parcel parcel;
  MPI_Status from;
  MPI_Recv(parcel.header, 2, MPI_INT, MPI_ANY_SOURCE, HEADER_TAG, MPI_COMM_WORLD, &from);
  MPI_Recv(parcel.body, parcel.header[1], MPI_BYTE, from.MPI_SOURCE, BODY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int times[MOST_SAMPLES];
  uLongf size = compressed ? sizeof times : (uLongf)parcel.header[1];
  if (!compressed) memcpy(times, parcel.body, size);
  if (compressed) uncompress((Bytef*)times, &size, parcel.body, parcel.header[1]);
  for (size_t sample = 1; sample < size / sizeof(int); ++sample) times[sample] += times[sample - 1];

  int serial[MOST_SAMPLES];
  if (read_line(trace, parcel.header[0], serial) * sizeof(int) != size || memcmp(serial, times, size) != 0)
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void collect(const struct trace* trace, struct command data, int workers) {
  for (int line = 0; line < data.value; ++line) take_line(trace, data.compressed);
  int total = 0;
  for (int worker = 1, sent = 0; worker <= workers; ++worker, total += sent)
    MPI_Recv(&sent, 1, MPI_INT, worker, REPORT_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("%d lines from %d workers match the serial run\n", total, workers);
}

int main(int count, char** arguments) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (count != 2 || size < 2) MPI_Abort(MPI_COMM_WORLD, 2);
  const int lines = (int)strtol(arguments[1], NULL, 10);
  const struct command script[] = {{OPEN, 42, 0},  {INFO, 500, 0},   {DATA, lines, 0},
                                   {FILTER, 3, 0}, {DATA, lines, 1}, {DONE, 0, 0}};

  struct trace trace = {0, 0, -1};
  struct command command = {OPEN, 0, 0};
  for (int next = 0; command.kind != DONE; ++next) {
    if (rank == 0) command = script[next];
    MPI_Bcast(&command, 3, MPI_INT, 0, MPI_COMM_WORLD);
    if (command.kind == OPEN) trace.source = command.value;
    if (command.kind == INFO) trace.samples = command.value;
    if (command.kind == FILTER) trace.hidden = command.value;
    if (command.kind == DATA && rank == 0) collect(&trace, command, size - 1);
    if (command.kind == DATA && rank != 0) stream(&trace, command, rank - 1, size - 1);
  }
  return MPI_Finalize();
}
