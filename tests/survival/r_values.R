# Writes r_values.json, the values that the Kaplan-Meier and log-rank tests compare with.
# Run it in this folder: Rscript r_values.R
library(survival)
library(jsonlite)
set.seed(1)

curve <- function(time, event) {
  fit <- survfit(Surv(time, event) ~ 1, conf.type = "log-log")
  horizons <- c(min(time), median(time), max(time), 1.5 * max(time))
  tables <- sapply(horizons, function(horizon) survival:::survmean(fit, rmean = horizon)$matrix)
  list(
    time = time, event = event,
    table = list(
      time = fit$time, at_risk = fit$n.risk, events = fit$n.event, censored = fit$n.censor,
      survival = fit$surv, lower = fit$lower, upper = fit$upper
    ),
    median = unname(summary(fit)$table[c("median", "0.95LCL", "0.95UCL")]),
    horizons = horizons, means = tables["rmean", ], errors = tables["se(rmean)", ]
  )
}

test <- function(time, event, group) {
  fit <- survdiff(Surv(time, event) ~ group)
  list(
    time = time, event = event, group = group,
    statistic = fit$chisq, degrees = sum(fit$exp > 0) - 1, p_value = fit$pvalue
  )
}

curves <- list(
  "one event" = curve(5, 1),
  "one censored row" = curve(5, 0),
  "no events" = curve(c(1, 2, 2, 7), c(0, 0, 0, 0)),
  "all events" = curve(1:7, rep(1, 7)),
  "all events at one time" = curve(rep(3, 4), rep(1, 4)),
  "events at time 0" = curve(c(0, 0, 0, 1, 2, 4, 4, 9), c(1, 1, 0, 1, 0, 1, 0, 1)),
  "every time 0" = curve(c(0, 0, 0), c(1, 0, 0)),
  "censored first" = curve(c(1, 2, 3, 4, 5, 6), c(0, 0, 1, 0, 1, 0)),
  "rests on one half" = curve(c(1, 2, 5, 9), c(1, 1, 1, 1)),
  "rests on one half past a censoring" = curve(c(1, 2, 3, 4, 8, 20), c(1, 1, 1, 0, 1, 0)),
  "rests on one half to its end" = curve(c(1, 2, 5, 9), c(1, 1, 0, 0)),
  "ends on one half" = curve(c(4, 4), c(1, 0)),
  "one half up to rounding" = curve(1:98, rep(1, 98)),
  "near ties" = curve(c(0.3 + 1e-13, 0.3, 0.3 + 1e-9, 0.7, 0.7 - 1e-12, 1), c(1, 0, 1, 1, 0, 1)),
  "near ties in large times" = curve(1e6 + c(0, 1e-3, 1, 1 + 1e-4, 50), c(0, 1, 1, 1, 0)),
  "band turns back up" = curve(c(1:30, 31:70, 71, 72), c(rep(1, 30), rep(0, 40), 1, 0)),
  "continuous" = curve(round(rexp(80, 0.01), 3), rbinom(80, 1, 0.7)),
  "heavily tied" = curve(rpois(120, 4), rbinom(120, 1, 0.6))
)

tests <- list(
  "two groups" = test(round(rexp(60, rep(1:2, 30)), 3), rbinom(60, 1, 0.7), rep(0:1, 30)),
  "four tied groups" = test(rpois(120, rep(3:6, 30)), rbinom(120, 1, 0.6), rep(c(0, 2, 3, 7), 30)),
  "a group gone before any event" = test(c(1, 1, 2:9), c(0, 0, 1, 1, 0, 1, 1, 1, 0, 1), c(0, 0, rep(1:2, 4))),
  "a group with no events" = test(1:8, c(1, 0, 1, 0, 1, 0, 1, 0), rep(0:1, 4)),
  "events at time 0" = test(c(0, 0, 0, 1, 2, 3), rep(1, 6), c(0, 0, 1, 0, 1, 1)),
  "near ties" = test(c(0.3, 0.3 + 1e-13, 0.5, 0.7, 0.7 - 1e-12, 1), c(0, 1, 1, 1, 1, 0), c(0, 1, 1, 0, 1, 0))
)

# Late entry, counts, repeats of a person and competing events. R gets a copy of a row per count.
shaped <- function(n, late, counts, repeats, n_causes) {
  time <- rpois(n, 12) + 1
  rows <- data.frame(
    time = time, status = sample(0:n_causes, n, TRUE), group = sample(0:2, n, TRUE),
    entry = if (late) floor(runif(n) * time) * rbinom(n, 1, 0.6) else 0,
    count = if (counts) sample(1:4, n, TRUE) else 1,
    person = if (repeats) sample(n %/% 2, n, TRUE) else seq_len(n)
  )
  units <- rows[rep(seq_len(n), rows$count), ]
  units$id <- seq_len(nrow(units))
  units$person <- if (repeats) units$person else units$id
  free <- if (repeats) {
    survfit(Surv(time, status > 0) ~ 1, units, cluster = person, conf.type = "log-log")
  } else {
    survfit(Surv(entry, time, status > 0) ~ 1, units, conf.type = "log-log")
  }
  states <- survfit(
    Surv(entry, time, factor(status, 0:n_causes)) ~ 1, units,
    id = id, conf.type = "log-log", influence = TRUE
  )
  # Each person's summed influence, whose first column is for the start of follow-up.
  influence <- lapply(1:n_causes + 1, function(k) rowsum(states$influence.pstate[, -1, k], units$person))
  widths <- diff(c(pmin(states$time, 12), 12))
  # The score test with exact ties is the log-rank test, which survdiff lacks for late entry.
  slices <- survSplit(Surv(entry, time, status == 1) ~ group, units, cut = 1:max(time), event = "event")
  score <- coxph(Surv(rep(1, nrow(slices)), event) ~ factor(group) + strata(time), slices, ties = "exact")$score
  list(
    rows = as.list(rows), score = score,
    table = list(
      time = free$time, at_risk = free$n.risk, events = free$n.event, censored = free$n.censor,
      survival = free$surv, lower = free$lower, upper = free$upper
    ),
    times = states$time, risk = t(states$pstate[, -1]),
    error = if (repeats) t(sapply(influence, function(u) sqrt(colSums(u^2)))) else t(states$std.err[, -1]),
    lost = drop(widths %*% states$pstate[, -1]),
    lost_error = sapply(influence, function(u) sqrt(sum((u %*% widths)^2)))
  )
}

shapes <- list(
  "competing events" = shaped(60, FALSE, FALSE, FALSE, 2),
  "late entry" = shaped(60, TRUE, FALSE, FALSE, 2),
  "counts" = shaped(40, FALSE, TRUE, FALSE, 3),
  "late entry and counts" = shaped(50, TRUE, TRUE, FALSE, 3),
  "repeats of a person" = shaped(60, FALSE, FALSE, TRUE, 2)
)

values <- list(survival = as.character(packageVersion("survival")), curves = curves, tests = tests, shapes = shapes)
writeLines(toJSON(values, digits = NA, na = "null", pretty = TRUE), "r_values.json")
