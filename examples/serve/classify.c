// Prints a text model's three best labels for each text on the command line.

#include <paddle_mini/c_api.h>
#include <stdio.h>

int main(int argc, const char** argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: %s MODEL TEXT...\n", argv[0]);
    return 1;
  }
  PmPredictor* predictor = pm_open(argv[1], NULL);
  if (!predictor) {
    fprintf(stderr, "%s\n", pm_last_error());
    return 1;
  }
  int status = 0;
  for (int i = 2; i < argc; ++i) {
    const PmInput input = {.rows = 1, .text = &argv[i]};
    PmChoice labels[3];
    const int count = pm_top_labels(predictor, &input, 1, 3, labels, 3);
    if (count < 0) {
      fprintf(stderr, "%s\n", pm_last_error());
      status = 1;
    }
    for (int place = 0; place < count; ++place)
      printf("%s\t%g%c", labels[place].name, labels[place].score, place + 1 < count ? '\t' : '\n');
  }
  pm_close(predictor);
  return status;
}
