# Writes r_values.json, the values that the Cox and validation tests compare with.
# Run it in this folder: Rscript r_values.R
library(survival)
library(prodlim)
library(riskRegression)
library(jsonlite)
set.seed(2)

n <- 300
horizon <- 12.5
x <- round(rnorm(n), 2)
z <- rbinom(n, 1, 0.4)
first <- rexp(n, 0.05 * exp(0.8 * x))
second <- rexp(n, 0.03 * exp(z))
leaves <- runif(n, 1, 40)
d <- data.frame(x, z, time = ceiling(2 * pmin(first, second, leaves)) / 2)
d$cause <- ifelse(leaves < pmin(first, second), 0, ifelse(first < second, 1, 2))
d$event <- as.numeric(d$cause == 1)
d$risk <- round(1 - exp(-0.45 * exp(0.9 * x - 0.3 * z)), 2) * 0.98 + 0.01
d$entry <- floor(d$time * runif(n) * rbinom(n, 1, 0.6))
d$person <- sample(120, n, replace = TRUE)
d$count <- sample(3, n, replace = TRUE)

cox <- function(fit) list(coefficients = unname(coef(fit)), covariance = vcov(fit))
fits <- list(
  plain = cox(coxph(Surv(time, event) ~ x + z, d)),
  entry = cox(coxph(Surv(entry, time, event) ~ x + z, d)),
  person = cox(coxph(Surv(entry, time, event) ~ x + z, d, cluster = person)),
  count = cox(coxph(Surv(time, event) ~ x + z, d[rep(seq_len(n), d$count), ])),
  strata = cox(coxph(Surv(entry, time, event) ~ x + z + strata(count), d))
)

scores <- function(formula, cause) {
  found <- Score(list(ours = d$risk), formula, d, times = horizon, cause = cause, summary = "ipa")
  brier <- found$Brier$score[2, ]
  list(
    auc = found$AUC$score$AUC, auc_error = found$AUC$score$se,
    brier = brier$Brier, brier_error = brier$se, scaled_brier = brier$IPA
  )
}

d$log_hazard <- log(-log(1 - d$risk))
early <- Surv(pmin(d$time, horizon), d$event * (d$time <= horizon))
slope <- coxph(early ~ log_hazard, d, robust = TRUE)
knots <- quantile(d$log_hazard, c(0.1, 0.5, 0.9))
smooth <- coxph(early ~ splines::ns(log_hazard, knots = knots[2], Boundary.knots = knots[-2]), d)
observed <- 1 - as.vector(summary(survfit(smooth, d), times = horizon)$surv)
ranking <- function(weights) {
  concordance(Surv(time, event) ~ risk, d, reverse = TRUE, ymax = horizon, timewt = weights)
}
one_event <- c(scores(Hist(time, event) ~ 1, 1), list(
  oe_ratio = (1 - summary(survfit(early ~ 1), times = horizon)$surv) / mean(d$risk),
  slope = unname(coef(slope)), slope_error = sqrt(vcov(slope)[1]),
  ici = mean(abs(observed - d$risk)),
  harrell_c = ranking("n")$concordance, uno_c = ranking("n/G2")$concordance
))

competing <- lapply(1:2, function(cause) {
  pseudo <- as.vector(jackknife(prodlim(Hist(time, cause) ~ 1, d), times = horizon, cause = cause))
  line <- nls(pseudo ~ 1 - exp(-exp(a + b * log_hazard)), d, list(a = -1, b = 0))
  forever <- Surv(ifelse(d$cause == 3 - cause, 1000, d$time), d$cause == cause)
  c(scores(Hist(time, cause) ~ 1, cause), list(
    oe_ratio = mean(pseudo) / mean(d$risk), slope = unname(coef(line)["b"]),
    harrell_c = concordance(forever ~ d$risk, reverse = TRUE, ymax = horizon)$concordance
  ))
})

d$log_hazard <- NULL
write_json(
  list(rows = as.list(d), horizon = horizon, cox = fits, one_event = one_event, causes = competing),
  "r_values.json", digits = 12, auto_unbox = TRUE
)
