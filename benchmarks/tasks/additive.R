# Rscript additive.R TABLE.csv FAMILY: mgcv's bam on a table with the columns y and new.
# Prints the seconds of the faster of two fits, then the prediction of each new row.
suppressMessages(library(mgcv))
given <- commandArgs(trailingOnly = TRUE)
table <- read.csv(given[1])
new <- table$new == "True"
train <- table[!new, ]
model <- reformulate(sprintf("s(%s, bs = 'cr')", setdiff(names(table), c("y", "new"))), "y")

seconds <- Inf
for (turn in 1:2) {  # the first fit is slower
  taken <- system.time(fit <- bam(model, get(given[2])(), train, discrete = TRUE))
  seconds <- min(seconds, taken[["user.self"]] + taken[["sys.self"]])
}
cat(seconds, predict(fit, table[new, ], type = "response", discrete = FALSE), sep = "\n")
