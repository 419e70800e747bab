# Writes the files beside it, of four invented people. It needs haven, tibble and arrow.
library(haven)
people <- tibble::tibble(
  id = c("1.1", "1.10", "é", NA),
  count = c(1L, NA, 3L, 4L),
  weight = structure(c(1.5, NA, NaN, 2), label = "How heavy?"),
  smokes = c(TRUE, NA, FALSE, TRUE),
  town = factor(c("b", "a", NA, "b")),
  grade = factor(c("z", "a", NA, "z"), levels = c("z", "m", "a"), ordered = TRUE),
  level = labelled(c(1, 2, tagged_na("a"), 1), c(Low = 1, High = 2, Refused = tagged_na("a")), label = "How high?"),
  agrees = labelled_spss(c(1, 2, 9, 99), c(No = 1, Yes = 2, Unsure = 9), na_values = 9, na_range = c(90, 100)),
  sex = labelled(c("M", "F", "M", NA), c(Male = "M", Female = "F")),
  day = as.Date("2021-03-01") + c(0:2, NA),
  bedtime = hms::hms(hours = c(22.5, 23, 1, NA))
)
saveRDS(people, "people.rds")
other <- data.frame(row = 1:3, z = scale(c(1, 2, 3)))
other$nested <- list(1, 2:3, "a")
helper <- function(x) x
environment(helper) <- globalenv()
save(people, other, helper, file = "workspace.RData", compress = "xz")
arrow::write_parquet(people, "people.parquet")
arrow::write_feather(people, "people.feather")
write_dta(people[c("id", "level")], "people.dta")
people$bedtime[2] <- hms::hms(hours = 25)
write_sav(people[c("id", "agrees", "sex", "bedtime")], "people.sav")
# Arrow compresses labels that take over 100 kB.
arrow::write_parquet(data.frame(a = structure(1, label = strrep("Why? ", 30000))), "long-label.parquet")
