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
  # glmnet's deviance leaves out the least loss that ties allow, which is ln d! for d events.
  least <- function(rows) sum(lfactorial(tabulate(y[rows & table$event == 1])))
  ties <- sum(sapply(unique(table$fold), function(fold) least(TRUE) - least(table$fold != fold)))
  function() {
    curve <- cv.glmnet(x, survival::Surv(y, table$event),
      family = "cox", cox.ties = "efron", lambda = lambdas, foldid = table$fold, parallel = TRUE
    )$cvm
    curve / 2 + ties / length(y)
  }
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
