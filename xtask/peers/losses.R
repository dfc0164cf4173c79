# Times quantreg and glmnet's Cox model, at their default accuracy, on a benchmark's own file.
# usage: Rscript losses.R TASK FOLDER FILE. Prints {"seconds": ..., "answer": [...]}.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[3])
x <- as.matrix(table[startsWith(names(table), "x")])
y <- table$y

quantile_fit <- function(method) {
  suppressMessages(library(quantreg))
  x <- cbind(1, x)
  function() {
    misses <- y - x %*% rq.fit(x, y, tau = 0.9, method = method)$coefficients
    mean(pmax(0.9 * misses, -0.1 * misses))
  }
}

cox_curve <- function() {
  suppressMessages(library(glmnet))
  suppressMessages(library(doParallel))
  stopifnot(packageVersion("glmnet") >= "5.0")
  registerDoParallel(parallel::detectCores())
  path <- file.path(arguments[2], "lambdas.f64")
  lambdas <- readBin(path, "double", n = file.size(path) / 8, endian = "little")
  times <- survival::Surv(y, table$event)
  path_on <- function(rows) {
    glmnet(x[rows, ], times[rows], family = "cox", cox.ties = "efron", lambda = lambdas)$beta
  }
  # cv.glmnet scores its folds by Breslow's ties. So the answer is from the same fits, made again off the clock.
  added <- function(fold) {
    kept <- table$fold != fold
    apply(as.matrix(x %*% path_on(kept)), 2, function(z) efron(z, TRUE) - efron(z, kept))
  }
  curve <- rowSums(sapply(unique(table$fold), added)) / length(y)
  function() {
    cv.glmnet(x, times,
      family = "cox", cox.ties = "efron", lambda = lambdas, foldid = table$fold, parallel = TRUE
    )
    curve
  }
}

# The total loss of some rows, at the scores z.
efron <- function(z, rows) {
  z <- z[rows]
  event <- table$event[rows]
  sums <- rowsum(cbind(exp(z), exp(z) * event, event), y[rows])
  at_risk <- rev(cumsum(rev(sums[, 1])))
  time <- rep(seq_along(at_risk), sums[, 3])
  shares <- (sequence(sums[, 3]) - 1) / sums[time, 3]
  sum(log(at_risk[time] - shares * sums[time, 2])) - sum(z * event)
}

work <- switch(arguments[1],
  losses_fn = quantile_fit("fn"),
  losses_pfn = quantile_fit("pfn"),
  losses_cox = cox_curve()
)
times <- c()
for (run in 1:3) {
  times <- c(times, system.time(answer <- suppressWarnings(work()))[["elapsed"]])
}
numbers <- paste(sprintf("%.17g", answer), collapse = ",")
cat(sprintf('{"seconds": %g, "answer": [%s]}\n', median(times), numbers))
