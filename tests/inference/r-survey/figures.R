# Prevalences, their standard errors and degrees of freedom from R's `survey`, which ../test_r_survey.py holds iconet to.
# It needs the packages survey and jsonlite. In this folder:
#
#     Rscript figures.R                  writes simulated.csv.gz and simulated.json
#     Rscript figures.R NHANES.csv       writes nhanes.json too, from the file of docs/nhanes.md

suppressPackageStartupMessages(library(survey))
options(survey.lonely.psu = "adjust")

# 6,000 simulated people in six strata of ten clusters. The strata differ in size, weight and prevalence.
simulate <- function() {
  set.seed(1)
  stratum <- rep(1:6, c(2600, 1400, 900, 600, 300, 200))
  n <- length(stratum)
  cluster <- sample(10, n, replace = TRUE, prob = 6:15) # numbered within strata
  site <- 10 * (stratum - 1) + cluster
  household <- ave(stratum, stratum, FUN = function(own) ceiling(seq_along(own) * 0.8)) # 4,800 in all
  of_household <- rnorm(max(household) * 6)[6 * (household - 1) + stratum]
  minority <- as.integer(cluster <= 3 & runif(n) < 0.6)
  sex <- sample(2, n, replace = TRUE)
  x <- sample(0:4, n, replace = TRUE)
  trait <- c(-1, 1.2, -0.3, 0.6, -1.5, 2)[stratum] + rnorm(60, sd = 0.35)[site] + 0.6 * of_household +
    0.25 * x + 0.3 * sex + 0.8 * minority + 0.8 * rnorm(n)
  weight <- round(c(10, 35, 20, 90, 60, 150)[stratum] * exp(rnorm(n, sd = 0.4)))
  data.frame(
    stratum, cluster, site, household, weight, minority, sex, x,
    y = pmin(pmax(round(4 + 3 * trait), 0), 27),
    region = (stratum + 1) %/% 2,
    # Zero for a tenth of the people, for two whole clusters, and for a whole stratum.
    weight_or_zero = weight * (runif(n) > 0.1 & !site %in% c(4, 17) & stratum != 5),
    # Two clusters are strata of their own.
    stratum_or_lone = ifelse(site %in% c(20, 39), site, stratum),
    # In the last three strata, these people all live in one cluster.
    coastal = as.integer(cluster == 1 | (stratum <= 3 & cluster <= 5))
  )
}

# The arguments are a study's keys and effect's `by`. The result has a row for each group.
figures <- function(people, case, weight = NULL, strata = NULL, clusters = NULL, keep = NULL, by = NULL) {
  term <- function(column) if (!is.null(column)) reformulate(column)
  people$is_case <- as.numeric(eval(str2lang(case), people))
  people$one <- 1
  design <- svydesign(
    ids = term(c(clusters, "1")[1]), strata = term(strata), weights = term(c(weight, "one")[1]), data = people, nest = TRUE
  )
  if (!is.null(keep)) design <- subset(design, get(names(keep)) == keep[[1]])
  if (is.null(by)) {
    found <- svymean(~is_case, design)
    groups <- data.frame(group = "all", df = degf(design))
  } else {
    found <- svyby(~is_case, term(by), design, svymean)
    groups <- data.frame(group = found[[by]], df = sapply(found[[by]], function(own) degf(subset(design, get(by) == own))))
  }
  study <- Filter(Negate(is.null), list(weight = weight, strata = strata, clusters = clusters, keep = keep))
  groups <- cbind(groups, prevalence = unname(coef(found)), se = as.vector(SE(found)))
  list(study = if (length(study)) study else setNames(list(), character()), case = case, by = by, groups = groups)
}

write_figures <- function(designs, path) {
  content <- list(survey = as.character(packageVersion("survey")), designs = designs)
  jsonlite::write_json(content, path, auto_unbox = TRUE, digits = I(6), null = "null", pretty = TRUE)
}

people <- simulate()
write.csv(people, gzfile("simulated.csv.gz"), row.names = FALSE, quote = FALSE)
ask <- function(...) figures(people, "y>=10", ...)
write_figures(list(
  "no design" = ask(),
  "the whole design" = ask("weight", "stratum", "cluster"),
  "keep a subgroup in 3 of each stratum's 10 clusters" = ask("weight", "stratum", "cluster", keep = list(minority = 1)),
  "keep a subgroup with one cluster in some strata" = ask("weight", "stratum", "cluster", keep = list(coastal = 1)),
  "by regions of two strata" = ask("weight", "stratum", "cluster", by = "region"),
  "by a column that cuts across clusters" = ask("weight", "stratum", "cluster", by = "sex"),
  "by a column that some clusters lack" = ask("weight", "stratum", "cluster", by = "minority"),
  "keep and by" = ask("weight", "stratum", "cluster", keep = list(minority = 1), by = "region"),
  "unlike strata without clusters" = ask("weight", "stratum"),
  "groups in strata without clusters" = ask("weight", "stratum", by = "minority"),
  "weights only" = ask("weight"),
  "clusters only" = ask(clusters = "site"),
  "4,800 clusters" = ask("weight", "stratum", "household"),
  "zero weights" = ask("weight_or_zero", "stratum", "cluster"),
  "zero weights without clusters" = ask("weight_or_zero", "stratum"),
  "strata with a lone cluster" = ask("weight", "stratum_or_lone", "cluster")
), "simulated.json")

# The case is 14 or more days of poor mental health, among those who answered, as a domain of the whole design.
for (path in commandArgs(trailingOnly = TRUE)) {
  people <- read.csv(path)
  people$answered <- as.integer(people$HSQ480 %in% 0:30)
  people$region <- ifelse(people$SDMVSTRA %in% 44:45, 1, 2)
  ask <- function(...) figures(people, "HSQ480>=14", "WTMEC2YR", "SDMVSTRA", "SDMVPSU", keep = list(answered = 1), ...)
  write_figures(list(
    "everyone" = ask(),
    "by sex" = ask(by = "RIAGENDR"),
    "by ethnicity" = ask(by = "RIDRETH1"),
    "by a region of two strata, and the rest" = ask(by = "region")
  ), "nhanes.json")
}
