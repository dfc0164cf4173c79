# Times one fit of mgcv's bam, and scores it on other rows.
# usage: Rscript bam.R TRAIN TEST. Prints {"seconds": ..., "answer": [held-out deviance]}.
library(mgcv)
tables <- lapply(commandArgs(trailingOnly = TRUE), read.csv, stringsAsFactors = TRUE)
terms <- c(sprintf("s(x%d, k = 20)", 1:5), sprintf("kind%d", 1:4), "offset(log(years))")
fit <- function() {
  bam(reformulate(terms, "y"), poisson, tables[[1]], discrete = TRUE, nthreads = parallel::detectCores())
}
times <- c()
for (run in 1:3) {
  times <- c(times, system.time(model <- fit())[["elapsed"]])
}
means <- predict(model, tables[[2]], type = "response", discrete = FALSE)
deviance <- mean(poisson()$dev.resids(tables[[2]]$y, means, 1))
cat(sprintf('{"seconds": %g, "answer": [%.17g]}\n', median(times), deviance))
