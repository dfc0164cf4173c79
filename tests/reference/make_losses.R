# Makes losses.csv, and in losses.json what quantreg, MASS, survival and glmnet find in it.
#
# usage, from the top of the workspace: Rscript tests/reference/make_losses.R

suppressMessages({
  library(glmnet)
  library(MASS)
  library(quantreg)
  library(survival)
})

set.seed(1)
n <- 300
d <- data.frame(a = round(rnorm(n), 3), b = round(50 + 10 * rnorm(n), 1), c = rbinom(n, 1, 0.4))
score <- 0.7 * d$a - 0.03 * (d$b - 50) + 0.5 * d$c
d$w <- sample(1:3, n, replace = TRUE)
d$years <- round(runif(n, 0.2, 2), 2)
d$y <- round(score + (1 + 0.5 * d$c) * rt(n, 4), 4)
d$count <- rnbinom(n, size = 1.5, mu = 2 * d$years * exp(score))
d$site <- sample(c("east", "north", "west"), n, replace = TRUE)
d$family <- sample(1:60, n, replace = TRUE)
fails <- rexp(n, exp(score) / 20)
leaves <- rexp(n, 1 / 40)
d$exact <- round(pmin(fails, leaves), 6)
d$days <- ceiling(d$exact)
d$entry <- floor(d$days * runif(n) * rbinom(n, 1, 0.5))
d$died <- as.integer(fails <= leaves)
write.csv(d, "tests/reference/losses.csv", row.names = FALSE, quote = FALSE)

x <- as.matrix(d[c("a", "b", "c")])
scales <- apply(x, 2, function(column) sqrt(mean((column - mean(column))^2)))
cases <- list()
add <- function(settings, ...) {
  cases[[length(cases) + 1]] <<- list(settings = settings, expected = lapply(list(...), function(own) I(unname(c(own)))))
}

for (tau in c(0.1, 0.5, 0.83)) {
  base <- list(target = "y", loss = "quantile", quantile = tau)
  fit <- rq(y ~ a + b + c, tau, d)
  add(base, weights = coef(fit)[-1], objective = fit$rho / n)
  fit <- rq(I(y - years) ~ a + b + c, tau, d, weights = w)
  add(c(base, row_weights = "w", offset = "years"), weights = coef(fit)[-1])
  # Each of the lasso's terms is two more rows, with a target of zero.
  extra <- cbind(0, diag(n * 0.03 * scales))
  fit <- rq.fit(rbind(cbind(1, x), extra, -extra), c(d$y, rep(0, 6)), tau)
  misses <- fit$residuals
  add(c(base, lambda = 0.03, l1_ratio = 1), objective = sum(misses * (tau - (misses < 0))) / n)
}
# Powell's sandwich, with each row's own squared slope in the middle.
fit <- rq(y ~ a + b + c, 0.83, d)
misses <- resid(fit)
reach <- bandwidth.rq(0.83, n)
quartiles <- quantile(misses, c(0.25, 0.75), type = 2)
width <- (qnorm(0.83 + reach) - qnorm(0.83 - reach)) * min(sqrt(mean((misses - mean(misses))^2)), diff(quartiles) / 1.34)
design <- cbind(1, x)
bread <- solve(crossprod(design * sqrt(dnorm(misses / width) / width)))
slopes <- ifelse(abs(misses) < 1e-9, 0.5, misses < 0) - 0.83
errors <- sqrt(diag(bread %*% crossprod(design * slopes) %*% bread) * n / (n - 4))
add(list(target = "y", loss = "quantile", quantile = 0.83, intervals = TRUE), kernel_errors = errors[-1])

tight <- glm.control(1e-13, 200)
base <- list(target = "count", loss = "negative-binomial", exposure = "years")
fit <- glm.nb(count ~ a + b + c + offset(log(years)), d, control = tight)
add(c(base, errors = "model"), weights = coef(fit)[-1], theta = fit$theta, errors = sqrt(diag(vcov(fit)))[-1], error = deviance(fit) / n)
fit <- glm.nb(count ~ a + b + c + offset(log(years)), d, weights = w, control = tight)
add(c(base, row_weights = "w"), weights = coef(fit)[-1], theta = fit$theta)
glmnet.control(epsnr = 1e-14, mxitnr = 200)
fit <- glmnet(x, d$count, family = negative.binomial(2), offset = log(d$years), lambda = 0.1, thresh = 1e-20)
add(c(base, theta = 2, lambda = 0.1, l1_ratio = 1), weights = as.numeric(fit$beta))

tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
base <- list(target = "days", event = "died")
cox <- function(settings, fit) {
  add(
    c(base, errors = "model", settings),
    weights = coef(fit), errors = sqrt(diag(if (is.null(fit$naive.var)) fit$var else fit$naive.var)),
    objective = -fit$loglik[2] / sum(if (is.null(fit$weights)) n else fit$weights),
    concordance = concordance(fit)$concordance
  )
}
cox(list(), coxph(Surv(days, died) ~ a + b + c, d, control = tight))
cox(list(row_weights = "w"), coxph(Surv(days, died) ~ a + b + c, d, weights = w, control = tight))
cox(list(offset = "years"), coxph(Surv(days, died) ~ a + b + c + offset(years), d, control = tight))
late <- coxph(Surv(entry, days, died) ~ a + b + c + strata(site), d, control = tight)
cox(list(start = "entry", strata = "site"), late)
base <- c(base, start = "entry", strata = "site")
add(c(base, intervals = TRUE), errors = sqrt(diag(crossprod(resid(late, "dfbeta"))) * n / (n - 3)))
groups <- length(unique(d$family))
by_family <- crossprod(rowsum(resid(late, "dfbeta"), d$family))
add(c(base, cluster = "family"), errors = sqrt(diag(by_family) * groups / (groups - 1) * (n - 1) / (n - 3)))
add(base, survival = summary(survfit(late, d[1, ]), times = c(3, 10.5, 20))$surv)
for (ratio in c(0, 0.5, 1)) {
  fit <- glmnet(x, Surv(d$exact, d$died), "cox", alpha = ratio, lambda = 0.12, thresh = 1e-20)
  add(list(target = "exact", event = "died", lambda = 0.12, l1_ratio = ratio), weights = as.numeric(fit$beta))
}

writeLines(jsonlite::toJSON(cases, auto_unbox = TRUE, digits = NA, pretty = TRUE), "tests/reference/losses.json")
