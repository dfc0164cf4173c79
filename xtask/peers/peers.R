# Times glmnet, at its default accuracy, on the data that `cargo xtask bench` left in a folder.
# usage: Rscript peers.R TASK FOLDER. Prints {"seconds": ..., "answer": [...]}.
suppressMessages(library(glmnet))
suppressMessages(library(doMC))
registerDoMC(parallel::detectCores())
arguments <- commandArgs(trailingOnly = TRUE)

load_numbers <- function(name) {
  path <- file.path(arguments[2], paste0(name, ".f64"))
  readBin(path, "double", n = file.size(path) / 8, endian = "little")
}
y <- load_numbers("y")
x <- matrix(load_numbers("x"), nrow = length(y), byrow = TRUE)
lambdas <- load_numbers("lambdas")
curve <- function(...) cv.glmnet(x, y, foldid = load_numbers("folds") + 1, parallel = TRUE, ...)$cvm

# The numbers and the text columns' indicators, as one sparse matrix. Only the numbers are scaled.
claims_curve <- function(family) {
  codes <- load_numbers("codes")
  rows <- rep(seq_along(y), each = length(codes) / length(y))
  x <<- cbind(x, Matrix::sparseMatrix(rows, codes + 1, x = 1))
  offsets <- load_numbers("offsets")
  if (identical(family, "poisson")) {
    return(function() curve(family = family, alpha = 0, lambda = lambdas, offset = offsets, standardize = FALSE))
  }
  # The rate, weighted by its exposure. glmnet's means divide by the total weight, and risk's by the rows.
  exposures <- exp(offsets)
  y <<- y / exposures
  function() {
    scale <- mean(exposures)
    scale * curve(family = family, alpha = 0, lambda = lambdas / scale, weights = exposures, standardize = FALSE)
  }
}

# For a family object, glmnet 4.1.6 makes x dense (12 GB) only to find its spreads. This spares it.
assignInNamespace("weighted_mean_sd", ns = "glmnet", function(x, weights = rep(1, nrow(x))) {
  average <- function(values) as.vector(weights %*% values) / sum(weights)
  list(mean = average(x), sd = sqrt(pmax(average(x^2) - average(x)^2, 0)))
})

work <- switch(arguments[1],
  glmnet_poisson_cv = claims_curve("poisson"),
  glmnet_tweedie_cv = claims_curve(statmod::tweedie(var.power = 1.5, link.power = 0)),
  # For a Gaussian ridge, glmnet's lambda is risk's times the standard deviation of y.
  glmnet_ridge = function() curve(alpha = 0, lambda = lambdas * sqrt(mean((y - mean(y))^2))),
  glmnet_lasso = function() curve(alpha = 1, lambda = lambdas),
  # The deviance is twice the log-loss.
  glmnet_logistic_cv = function() curve(family = "binomial", alpha = 0, lambda = lambdas) / 2,
  glmnet_softmax_cv = function() curve(family = "multinomial", alpha = 1, lambda = lambdas) / 2,
  glmnet_logistic = function() {
    as.vector(glmnet(x, y, family = "binomial", alpha = 0, lambda = lambdas)$beta)
  }
)

times <- c()
while (length(times) < 3 || length(times) %% 2 == 0 || (length(times) < 7 && sum(times) < 10)) {
  times <- c(times, system.time(answer <- work())[["elapsed"]])
  # A peer this slow is run once: no ratio is in doubt.
  if (times[1] > 100) break
}
numbers <- paste(sprintf("%.17g", answer), collapse = ",")
cat(sprintf('{"seconds": %g, "answer": [%s]}\n', median(times), numbers))
