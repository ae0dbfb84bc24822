# Time one task in an installed R package. speed.py calls this; see there for the tasks.
# Usage: Rscript peers.R TASK FOLDER N M [ARGUMENT ...]. FOLDER holds x.bin and gets result.bin.
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
folder <- arguments[2]
n <- as.integer(arguments[3])
m <- as.integer(arguments[4])
rest <- arguments[-(1:4)]
package <- sub("[.].*", "", task)
if (!requireNamespace(package, quietly = TRUE)) quit(status = 3)
read <- function(name) readBin(file.path(folder, name), "double", 1e8)
X <- matrix(read("x.bin"), n, m, byrow = TRUE)

# The least CPU time of one call, over batches that last at least 0.2 s each.
timed <- function(work) {
  best <- Inf
  total <- 0
  while (total < 2) {
    start <- sum(proc.time()[1:2])
    calls <- 0
    repeat {
      result <- work()
      calls <- calls + 1
      if ((spent <- sum(proc.time()[1:2]) - start) >= 0.2) break
    }
    best <- min(best, spent / calls)
    total <- total + spent
  }
  c(best, result)
}

time_genscore <- function(h, setting, domain, ...) {
  penalties <- read("penalties.bin")
  options <- list(...)
  timed(function() {
    loss <- do.call(genscore::get_elts, c(list(h, X, setting, domain), options))
    fit <- NULL
    for (penalty in penalties) fit <- genscore::get_results(loss, "symmetric", penalty, previous_res = fit)
    fit$K
  })
}

genscore_path <- function() {
  gaussian <- rest[1] == "gaussian"
  domain <- genscore::make_domain(if (gaussian) "R" else "R+", p = m)
  h <- if (gaussian) NULL else genscore::get_h_hp("pow", 1.5)
  time_genscore(h, rest[1], domain, centered = rest[2] == "True", diagonal_multiplier = 1 + as.numeric(rest[3]))
}

genscore_interval <- function() {
  domain <- genscore::make_domain("uniform", p = m, lefts = as.numeric(rest[1]), rights = as.numeric(rest[2]))
  time_genscore(genscore::get_h_hp("pow", 1), "gaussian", domain, centered = FALSE, scale = "")
}

# Thirty penalties, down to the one at which `edges` gives the wanted number. This is not timed.
matched_penalties <- function(S, edges) {
  largest <- max(abs(S[upper.tri(S)]))
  ends <- largest * c(1, 0.9)
  while (edges(ends[2]) < as.integer(rest[1]) && ends[2] > 1e-4) ends <- ends[2] * c(1, 0.8)
  for (i in 1:7) ends[1 + (edges(mean(ends)) >= as.integer(rest[1]))] <- mean(ends)
  exp(seq(log(largest), log(mean(ends)), length.out = 30))
}

neighbourhood_path <- function() {
  last_graph <- function(penalties) {
    fit <- huge::huge(X, lambda = penalties, method = "mb", verbose = FALSE)
    fit$path[[length(penalties)]]
  }
  penalties <- matched_penalties(cor(X), function(penalty) sum(last_graph(penalty) != 0) / 2)
  timed(function() sum(last_graph(penalties) != 0) / 2)
}

glasso_path <- function() {
  S <- cor(X)
  penalties <- matched_penalties(S, function(penalty) {
    sum(glassoFast::glassoFast(S, penalty)$wi[upper.tri(S)] != 0)
  })
  path <- function(warm) function() {
    S <- cor(X)
    fit <- NULL
    for (penalty in penalties) {
      fit <- if (warm && !is.null(fit)) {
        glassoFast::glassoFast(S, penalty, start = "warm", w.init = fit$w, wi.init = fit$wi)
      } else {
        glassoFast::glassoFast(S, penalty)
      }
    }
    fit$wi
  }
  cold <- timed(path(FALSE))
  if (rest[2] == "cold") return(cold)
  warm <- timed(path(TRUE))
  if (warm[1] < cold[1]) warm else cold
}

# X holds several tables of `rest[1]` rows each. Return a square matrix for each, NA where it fails.
each_table <- function(estimate) {
  size <- as.integer(rest[1])
  c(0, sapply(seq(1, n, by = size), function(first) {
    found <- try(suppressWarnings(estimate(X[first:(first + size - 1), ])), silent = TRUE)
    if (is.matrix(found) && nrow(found) == m) c(found) else rep(NA, m * m)
  }))
}

# The default penalty, sqrt(2 log(m / sqrt(n)) / n), is undefined on tall tables, where the package
# then tests marginal correlations. There it gets sqrt(log(m) / n), its default for the glasso.
silggm_graph <- function(X) {
  stopifnot(!anyNA(X))
  penalty <- if (m <= sqrt(nrow(X))) sqrt(log(m) / nrow(X))
  SILGGM::SILGGM(X, "GFC_SL", lambda = penalty, alpha = as.numeric(rest[2]))$global_decision[[1]]
}

# The posterior probability of each edge. The copula sampler, which allows gaps, is much slower.
bdgraph_probabilities <- function(X) {
  set.seed(1)
  fit <- if (anyNA(X)) {
    # It finds far more edges when every column is declared discrete, and so is used by its ranks.
    BDgraph::bdgraph(X, method = "gcgm", iter = 1000, not.cont = rep(1, m), cores = 1, verbose = FALSE)
  } else if (m > 50) {
    BDgraph::bdgraph.mpl(scale(X), cores = 1, verbose = FALSE)
  } else {
    BDgraph::bdgraph(scale(X), cores = 1, verbose = FALSE)
  }
  upper <- unclass(BDgraph::plinks(fit, round = 6))
  pmax(upper, t(upper))
}

# `rest[2]` chooses the penalty. The number of levels of each column follows, 1 if it is numeric.
mgm_graph <- function(X) {
  set.seed(1)
  levels <- as.integer(rest[-(1:2)])
  mgm::mgm(X, ifelse(levels > 1, "c", "g"), levels, lambdaSel = rest[2],
           pbar = FALSE, signInfo = FALSE)$pairwise$wadj
}

# As each_table, for a method that flags cells. A table that it refuses gets NA.
each_table_flags <- function(flag) {
  size <- as.integer(rest[1])
  c(0, sapply(seq(1, n, by = size), function(first) {
    found <- try(suppressWarnings(flag(X[first:(first + size - 1), ])), silent = TRUE)
    if (is.matrix(found) && ncol(found) == m) c(t(found)) else rep(NA, size * m)
  }))
}

ddc_flags <- function(X) {
  found <- cellWise::DDC(X, list(silent = TRUE))
  flags <- matrix(0, nrow(X), m)
  judged <- 0 * found$stdResid
  judged[found$indcells] <- 1
  flags[found$rowInAnalysis, found$colInAnalysis] <- judged
  flags
}

result <- switch(task,
  BDgraph.probabilities = each_table(bdgraph_probabilities),
  mgm.graphs = each_table(mgm_graph),
  mgm.speed = timed(function() mgm_graph(X)),
  SILGGM.graphs = each_table(silggm_graph),
  SILGGM.speed = timed(function() silggm_graph(scale(X))),
  qgraph.graphs = each_table(function(X) {
    S <- cor(X, use = "pairwise.complete.obs", method = "spearman")
    if (anyNA(X) && min(eigen(S)$values) <= 0) {  # as qgraph's forcePD does; else it never ends
      S <- as.matrix(Matrix::nearPD(S, corr = TRUE)$mat)
    }
    wide <- nrow(X) < m  # its default path then takes minutes, and ends in far too dense a graph
    qgraph::EBICglasso(S, nrow(X), nlambda = if (wide) 30 else 100,
                       lambda.min.ratio = if (wide) 0.2 else 0.01, checkPD = FALSE, verbose = FALSE)
  }),
  cellWise.cellMCD = each_table(function(X) cellWise::cellMCD(X, checkPars = list(silent = TRUE))$S),
  cellWise.DDC = each_table(function(X) cov(cellWise::DDC(X, list(silent = TRUE))$Ximp)),
  cellWise.DDC_flags = each_table_flags(ddc_flags),
  cellWise.cellMCD_flags = each_table_flags(function(X) {
    1 - cellWise::cellMCD(X, checkPars = list(silent = TRUE))$W
  }),
  cellWise.DDC_speed = timed(function() t(ddc_flags(X))),
  genscore.path = genscore_path(),
  genscore.interval = genscore_interval(),
  glassoFast.path = glasso_path(),
  graphicalVAR.fit = {
    # The last column counts the prompts. The result is the slopes by source, and then the PCC.
    data <- data.frame(X)
    start <- sum(proc.time()[1:2])
    fit <- graphicalVAR::graphicalVAR(data, nLambda = as.integer(rest[1]), vars = names(data)[-m],
                                      beepvar = names(data)[m], verbose = FALSE)
    c(sum(proc.time()[1:2]) - start, t(fit$PDC), fit$PCC)
  },
  huge.mb = neighbourhood_path(),
  qgraph.speed = timed(function() {
    S <- cor(X, use = if (anyNA(X)) "pairwise.complete.obs" else "everything", method = "spearman")
    qgraph::EBICglasso(S, n, verbose = FALSE)
  }),
  cellWise.speed = timed(function() cellWise::cellMCD(X, checkPars = list(silent = TRUE))$S),
  psych.personality = c(0, t(as.matrix(psych::bfi[, 1:25]))),
  genscore.gen = timed(function() {
    genscore::gen(as.integer(rest[1]), "exp", FALSE, rep(0, m), X, genscore::make_domain("R+", p = m),
                  finite_infinity = 100, seed = 1, burn_in = 1000, thinning = 100, verbose = FALSE)
  }),
  Gmedian.Weiszfeld = timed(function() Gmedian::Weiszfeld(X)$median),
  pcaPP.l1median = timed(function() pcaPP::l1median(X)),
  pcaPP.VaZh = timed(function() pcaPP::l1median_VaZh(X)$par),
  ddalpha.depth = timed(function() ddalpha::depth.halfspace(X, X, exact = TRUE)),
  huge.stocks = {
    utils::data("stockdata", package = "huge")
    c(0, t(diff(log(stockdata$data))))
  }
)
writeBin(as.double(result), file.path(folder, "result.bin"))
