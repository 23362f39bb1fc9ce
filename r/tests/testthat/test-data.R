test_that("values come back as they went in", {
  cube <- array(as.double(1:24), 2:4)
  named <- matrix(c(1, 2, 3, 4), 2, dimnames = list(c("a", "b"), c("2021", "2024")))
  for (x in list(2.5, c(1, NA, -Inf), c(TRUE, NA), c("NA", NA, "\u00e9\"\\"), c(b = 1, a = 2), cube, named,
                 numeric())) {
    expect_identical(seen(x), x)
  }
  expect_identical(seen(cube, "x[1, 2, 3]"), cube[1, 2, 3])
  expect_identical(seen(c(1L, NA), "is_missing(x)"), c(FALSE, TRUE))
  expect_identical(seen(I(3), "len(x)"), 1)
  expect_identical(seen(table(c(2024, 2021, 2024)), "x[2024]"), 2)
  expect_identical(seen(list(1:2, 3:5), "x[2]"), c(3, 4, 5))
  expect_true(is.nan(seen(Inf, "x - x")))
})

test_that("a data frame is a table, or fills names by column", {
  frame <- data.frame(y = c(1, NA), g = c("a", "b"))
  expect_identical(seen(frame), frame)
  expect_identical(seen(frame[1, ], "len(x.y)"), 1)
  expect_identical(seen(mtcars, "x.rowname[2]"), "Mazda RX4 Wag")
  expect_identical(query(fit("data speed", cars), "sum(speed)")$value, sum(cars$speed))
})

test_that("a factor keeps its order", {
  sizes <- factor(c("high", "low", NA, "mid"), c("low", "mid", "high"), ordered = TRUE)
  expect_identical(seen(sizes, "levels(x)"), levels(sizes))
  expect_identical(seen(sizes, 'x >= "mid"'), sizes >= "mid")
})

test_that("dates are ISO texts, by their own clock", {
  expect_identical(seen(as.Date(c("2024-03-01", NA))), c("2024-03-01", NA))
  expect_identical(seen(as.POSIXct(c("2024-03-01 00:00", "2024-03-01 09:30"), "Asia/Tokyo")),
                   c("2024-03-01", "2024-03-01T09:30:00"))
  expect_warning(seen(as.POSIXct(c("2024-03-01 09:00", "2024-07-01 09:00"), "Europe/Paris")), "offset from UTC")
  expect_identical(seen(as.difftime(2, units = "mins")), 120)
})

test_that("what cannot be carried is named", {
  expect_error(seen(data.frame(z = 1i)), "data$x$z", fixed = TRUE, class = "bmod_error")
  expect_error(fit("query 1", 1:3), "data frame or a named list", class = "bmod_error")
  expect_warning(fit("query 1", list(x = 1)), "no `data` named x", class = "bmod_warning")
})
