# The knitr engine `bmod`.

.onLoad <- function(...) {
  register <- function(...) knitr::knit_engines$set(bmod = knit_chunk)
  if (isNamespaceLoaded("knitr")) register() else setHook(packageEvent("knitr", "onLoad"), register)
}

knit_chunk <- function(options) {
  shown <- list(structure(list(src = paste0(options$code, "\n")), class = "source"))[!isFALSE(options$echo)]
  keep <- function(item) shown[[length(shown) + 1]] <<- item
  keep_items <- function(items) {
    for (item in items) keep(if (inherits(item, "bmod_plot")) knitted_plot(item, options, length(shown)) else item$text)
  }
  if (!isFALSE(options$eval)) {
    withCallingHandlers(
      tryCatch(keep_items(run_chunk(options)), bmod_error = function(error) {
        if (!isTRUE(options$error)) stop(error)
        keep_items(error$answers)
        keep(simpleError(conditionMessage(error)))
      }),
      bmod_warning = function(warning) {
        if (isFALSE(options$warning)) return()
        keep(simpleWarning(conditionMessage(warning)))
        invokeRestart("muffleWarning")
      }
    )
  }
  knitr::engine_output(options, out = shown)
}

# The session is among knitr's options, which last as long as the document.
run_chunk <- function(options) {
  text <- paste(options$code, collapse = "\n")
  session <- knitr::opts_knit$get("bmod.session")
  if (is.null(session)) session <- new_session()
  outline <- checked(call_library(session, "outline", text))[[1]]$value
  goes_on <- if (is.null(options$continue)) outline$goes_on else options$continue
  if (!goes_on) session <- new_session()
  knitr::opts_knit$set(bmod.session = session)
  variables <- knitr::knit_global()
  for (name in outline$data) {
    if (exists(name, variables) && !is.function(get(name, variables))) bind(session, get(name, variables), name)
  }
  set_options(session, options$settings)
  fitted <- new_fit(session, checked(run_whole(session, if (goes_on) "enter" else "run", text)))
  if (!is.null(options$output.var)) assign(options$output.var, fitted, variables)
  fitted$answers
}

# LaTeX takes no SVG, so there the plot is drawn in characters.
knitted_plot <- function(plot, options, number) {
  if (knitr::is_latex_output()) return(plot$text)
  file <- knitr::fig_path(".svg", options, number)
  base <- knitr::opts_knit$get("base.dir")
  place <- if (is.null(base) || startsWith(file, "/")) file else file.path(base, file)
  dir.create(dirname(place), showWarnings = FALSE, recursive = TRUE)
  writeLines(plot$svg, place, useBytes = TRUE)
  knitr::include_graphics(file, error = FALSE)
}

knit_print.bmod_plot <- function(x, options = knitr::opts_current$get(), ...) {  # nolint: object_name_linter.
  number <- max(knitr::opts_knit$get("bmod.plots"), 0) + 1
  knitr::opts_knit$set(bmod.plots = number)
  shown <- knitted_plot(x, options, number)
  if (is.character(shown) && !is.object(shown)) print(x) else shown
}
