# Writes gray_values.json, the values that Gray's test is compared with.
# Run it in this folder: Rscript gray_values.R
library(cmprsk)
library(jsonlite)
set.seed(1)

test <- function(time, status, group, count = rep(1, length(time))) {
  copies <- rep(seq_along(time), count)
  tests <- cuminc(time[copies], status[copies], group[copies])$Tests
  list(
    time = time, status = status, group = group, count = count,
    statistic = unname(tests[, "stat"]), degrees = unname(tests[, "df"]), p_value = unname(tests[, "pv"])
  )
}

draw <- function(n, from) sample(from, n, TRUE)
cases <- list(
  "two groups" = test(round(rexp(80, rep(1:2, 40)), 4), draw(80, 0:2), rep(0:1, 40)),
  "four tied groups" = test(rpois(120, rep(3:6, 30)), draw(120, 0:2), rep(c(0, 2, 3, 7), 30)),
  "three causes" = test(rpois(90, 10), draw(90, 0:3), draw(90, 0:2)),
  "no censoring" = test(round(rexp(40), 2), draw(40, 1:2), rep(0:1, 20)),
  "counts" = test(rpois(40, 8), draw(40, 0:2), draw(40, 0:2), draw(40, 1:4)),
  "a group ends early" = test(c(runif(15), runif(30, 0, 5)), c(draw(15, 1:2), draw(30, 0:2)), rep(0:2, each = 15)),
  "a group lacks a cause" = test(1:20, c(rep(c(1, 0), 5), rep(c(1, 2), 5)), c(rep(0:1, 5), rep(0:1, 5)))
)
writeLines(toJSON(list(cmprsk = as.character(packageVersion("cmprsk")), cases = cases), digits = NA), "gray_values.json")
