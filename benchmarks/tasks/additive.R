# Rscript additive.R TABLE.csv FAMILY SELECT: mgcv's bam on a table with the columns y and fold.
# Prints the seconds of the fastest fit, then the held-out prediction of each row with a fold >= 0.
suppressMessages(library(mgcv))
given <- commandArgs(trailingOnly = TRUE)
table <- read.csv(given[1], stringsAsFactors = TRUE)
family <- if (given[2] == "gamma") Gamma("log") else get(given[2])()

term <- function(name, x) {
  distinct <- length(unique(x))
  if (distinct < 2) return(NULL)
  if (is.factor(x)) return(sprintf("s(%s, bs = 're')", name))
  if (distinct < 4) name else sprintf("s(%s, bs = 'cr', k = %d)", name, min(10, distinct - 1))
}

predicted <- numeric(nrow(table))
seconds <- Inf
for (fold in if (max(table$fold) > 0) 0:max(table$fold) else c(0, 0)) {  # the first fit is slower
  train <- table[table$fold != fold, ]
  inputs <- setdiff(names(table), c("y", "fold"))
  model <- reformulate(unlist(Map(term, inputs, train[inputs])), "y")
  taken <- system.time(
    fit <- bam(model, family, train, discrete = TRUE, select = given[3] == "True",
               drop.unused.levels = FALSE)
  )
  seconds <- min(seconds, taken[["user.self"]] + taken[["sys.self"]])
  held <- table$fold == fold
  predicted[held] <- predict(fit, table[held, ], type = "response", discrete = FALSE)
}
cat(seconds, predicted[table$fold >= 0], sep = "\n")
