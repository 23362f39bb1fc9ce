coin <- "p ~ Beta(1, 1); observe 7 ~ Binomial(10, p)"

# What a script makes of a value.
seen <- function(x, expression = "x") query(fit("data x", list(x = x)), expression)$value
